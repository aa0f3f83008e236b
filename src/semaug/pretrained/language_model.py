"""A decoder-only language model of transformers, as a network that translates after a prompt.

Our id for a token is theirs plus SPECIALS. Their usual end, that of a turn or else a newline, is our EOS. Any other
token that ends a line stays itself and is followed by EOS for certain, so the gate sees the model's own distribution.
"""

import re
from collections.abc import Callable, Iterable
from datetime import date
from itertools import takewhile
from typing import Any, Self

import torch
from torch import Tensor

from semaug.decoding.stepper import BANNED
from semaug.errors import SemaugError
from semaug.inputs.steering import Direction, prompt_of
from semaug.models.folder import Model
from semaug.models.network import Decoding, Network, aligned
from semaug.models.rows import Rows
from semaug.pretrained.checkpoint import MAX_LENGTH, Checkpoint
from semaug.pretrained.seq2seq import TheirCodec, cache_of, use_our_products
from semaug.settings.pretrained import ANSWER, TEXT
from semaug.text.codec import EOS, SPECIALS
from semaug.text.lines import normalise

NEWLINE = re.compile("[\n\r]")
CONTROL = re.compile(r"<.+>|\[.+\]")  # an added token such as <think>, which need not be marked as special
TODAY = date(2025, 1, 1)  # for a chat template that states the date, so that samples do not change with it
LEAST_ROOM = 4  # tokens of a line
PROBES = ("a", "b c d e")


def wrap(checkpoint: Checkpoint, direction: Direction) -> Model["LanguageModel"]:
    prompt = Prompt(checkpoint, prompt_of(checkpoint.name, direction))
    network = LanguageModel(checkpoint, prompt)
    source, target = (LineCodec(side, prompt) for side in (direction.source, direction.target))
    return Model(network, source, target, network.positions)


class Prompt:
    """The text around each line, within the chat template if the model has one."""

    def __init__(self, checkpoint: Checkpoint, text: str) -> None:
        self.tokenizer = tokenizer = checkpoint.tokenizer
        self.chat = bool(tokenizer.chat_template)
        added = {i: token for i, token in tokenizer.added_tokens_decoder.items() if token.content.strip()}
        controls = {i: token.content for i, token in added.items() if token.special or CONTROL.fullmatch(token.content)}
        self.controls = {*controls, *tokenizer.all_special_ids}
        starts = (f"(?<={re.escape(name[0])})(?={re.escape(name[1:])})" for name in controls.values())
        self._within_control = re.compile("|".join(starts) or "(?!)")
        self.end_of_turn: list[int] = []
        if self.chat:
            answered = self._rendered([("user", "a"), ("assistant", TEXT)]).rpartition(TEXT)[2]
            self.end_of_turn = [i for i in self._ids(answered) if i in self.controls][:1]
            question, _, answer = text.partition(ANSWER)
            text = self._rendered([("user", question)]) + answer
        if text.count(TEXT) != 1:
            raise SemaugError(f"the chat template of {checkpoint.name} does not pass on the user's message as it is")
        self._before, _, self._after = text.replace(ANSWER, "\n").partition(TEXT)
        framed = [] if self.chat else tokenizer.encode("a")  # a template writes its own start token
        self._start = [i for i in framed[:1] if i in self.controls]

    def ids(self, line: str) -> list[int]:
        """Their ids of the whole prompt."""
        return self._start + self.plain(line, self._before, self._after)

    def plain(self, line: str, before: str = "", after: str = "") -> list[int]:
        """Their ids of a line. Where it spells a control token, it is tokenised in two parts, and so stays text."""
        parts = self._within_control.split(line)
        parts[0] = before + parts[0]
        parts[-1] += after
        return [i for part in parts for i in self._ids(part)]

    def text(self, ids: Iterable[int]) -> str:
        """The first line that our `ids` spell."""
        theirs = [i - SPECIALS for i in ids if i >= SPECIALS and i - SPECIALS not in self.controls]
        return normalise(NEWLINE.split(self.tokenizer.decode(theirs, clean_up_tokenization_spaces=False))[0])

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _rendered(self, turns: list[tuple[str, str]]) -> str:
        messages = [{"role": role, "content": content} for role, content in turns]
        options = {"add_generation_prompt": len(turns) == 1, "enable_thinking": False, "strftime_now": TODAY.strftime}
        return str(self.tokenizer.apply_chat_template(messages, tokenize=False, **options))


class LineCodec(TheirCodec):
    """A language model's tokeniser, for one line of text."""

    def __init__(self, language: str, prompt: Prompt) -> None:
        super().__init__(language, prompt.tokenizer, prompt.controls)
        self._prompt = prompt

    def encode(self, line: str) -> list[int]:
        return [i + SPECIALS for i in self._prompt.plain(normalise(line))]

    def decode(self, ids: Iterable[int]) -> str:
        return self._prompt.text(ids)


class LanguageModel(Network):
    """The model, and what each of our ids means for a line: whether it `ends` it, is `blank`, or is `banned`."""

    stretch = 3  # its tokeniser may spell one of the languages almost letter by letter
    ends: Tensor
    blank: Tensor
    banned: Tensor

    def __init__(self, checkpoint: Checkpoint, prompt: Prompt) -> None:
        super().__init__()
        self.model, self.prompt, tokenizer = use_our_products(checkpoint.model), prompt, checkpoint.tokenizer
        self.types = min(len(tokenizer), len(self.model.get_output_embeddings().weight))
        self.context, self._prompt_length = checkpoint.positions or 1 << 30, len(prompt.ids(""))
        self.positions = min(MAX_LENGTH, (self.context - self._prompt_length) // 3)
        if self.positions < LEAST_ROOM:
            raise SemaugError(
                f"the prompt takes {self._prompt_length:,} of the {self.context:,} tokens that {checkpoint.name} "
                "can read, which leaves no room for a line and its translation"
            )
        texts = tokenizer.batch_decode([[i] for i in range(self.types)], clean_up_tokenization_spaces=False)
        stated = self.model.generation_config.eos_token_id
        stops = [*prompt.end_of_turn, *(stated if isinstance(stated, list) else [stated]), tokenizer.eos_token_id]
        stops = [i for i in stops if i is not None and i < self.types]
        newlines = [i for i, text in enumerate(texts) if text == "\n"]
        self.end = (stops + newlines if prompt.chat else newlines + stops)[0]
        kinds = {
            "ends": [*stops, *(i for i, text in enumerate(texts) if NEWLINE.search(text))],
            "blank": [*stops, *(i for i, text in enumerate(texts) if not normalise(NEWLINE.split(text)[0]))],
            "banned": [self.end, *(i for i in prompt.controls - {*stops} if i < self.types)],
        }
        for name, ids in kinds.items():
            mask = torch.zeros(aligned(self.target_types), dtype=torch.bool)
            mask[torch.tensor(ids, dtype=torch.long) + SPECIALS] = True
            mask[EOS] = name != "banned"
            self.register_buffer(name, mask)
        # Sharing the prompt's start puts padding in the middle, which a sliding window would count.
        self.shares_start = not getattr(self.model.config, "sliding_window", None)
        if not self._steps_rightly():
            self.shares_start = False
            if not self._steps_rightly():
                raise SemaugError(f"{checkpoint.name} ({self.model.config.model_type}) cannot be run in cached batches")

    @property
    def target_types(self) -> int:
        return SPECIALS + self.types

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        config, length = self.model.config, length + self._prompt_length
        heads, width = getattr(config, "num_attention_heads", 1), config.hidden_size
        keys = (getattr(config, "num_key_value_heads", None) or heads) * (
            getattr(config, "head_dim", None) or width // heads
        )
        keys_and_values = group * (length + steps) * config.num_hidden_layers * 2 * keys
        return int(keys_and_values * self.dtype.itemsize + length * 16 * (width + length) * 4)

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return Continuation(self, [self.prompt.ids(self.prompt.text(ids)) for ids in source.tokens.tolist()], group)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """A change of precision leaves out the rotary frequencies, which bfloat16 would spoil."""
        exact = [(name, buffer) for name, buffer in self.named_buffers(remove_duplicate=False) if "inv_freq" in name]
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        for name, buffer in exact:
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, buffer.to(self.device))
        return self

    @torch.inference_mode()
    def _steps_rightly(self) -> bool:
        """Architectures differ in how they treat padding and a cache, so compare with a pass that has neither."""
        prompts = [self.prompt.ids(line) for line in PROBES]
        word = prompts[0][-1]
        stepped = Continuation(self, prompts, 1).advance(torch.full((len(prompts), 1), word))[0]
        whole = self.model(torch.tensor([[*prompts[0], word]]), use_cache=False, logits_to_keep=1).logits[0, -1]
        return torch.allclose(stepped, whole, atol=1e-3 * float(whole.std()), rtol=1e-3)


class Continuation(Decoding):
    """Each hypothesis is a row. What the prompts begin with is read once a batch, and the rest once a sentence."""

    def __init__(self, network: LanguageModel, prompts: list[list[int]], group: int) -> None:
        self._network, self._group = network, group
        self._memory: dict[str, Any] = {}
        device, count = network.device, len(prompts)
        columns = zip(*(ids[:-1] for ids in prompts), strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns))) * network.shares_start
        self._mask = torch.zeros(1 if shared else count, 0, dtype=torch.long, device=device)
        self._started = torch.zeros(len(self._mask), dtype=torch.bool, device=device)  # it has written some text
        if shared:
            self.advance(torch.tensor([prompts[0][:shared]], device=device))
            self._select(torch.zeros(count, dtype=torch.long, device=device))
        width = max(map(len, prompts))
        ids = torch.tensor([[-1] * (width - len(ids)) + ids[shared:] for ids in prompts], device=device)
        self._first: Tensor | None = self.advance(ids.clamp(min=0), ids >= 0).repeat_interleave(group, 0)
        self._select(torch.arange(count, device=device).repeat_interleave(group))

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        network, last = self._network, tokens.flatten()
        if (logits := self._first) is None:
            # A hypothesis that has ended may be given any id, and what follows it is never read.
            logits = self.advance((last[:, None] - SPECIALS).clamp(0, network.types - 1))
            self._started = self._started | ~network.blank[last]
        ours, self._first = bans.repeat(len(last), 1), None
        ours[:, SPECIALS : network.target_types] += logits[:, : network.types]
        ours[:, EOS] += logits[:, network.end]
        ours.masked_fill_(network.banned | (network.ends & network.blank & ~self._started[:, None]), BANNED)
        over = network.ends[last] | (self._mask.sum(1) >= network.context)
        ours.masked_fill_(over[:, None], BANNED)
        ours[:, EOS].masked_fill_(over, 0)
        return ours.view(*tokens.shape, -1)

    def advance(self, ids: Tensor, real: Tensor | None = None) -> Tensor:
        """Their logits for what follows their `ids` [rows, n], of which those that are not `real` are padding."""
        self._mask = torch.cat([self._mask, torch.ones_like(ids) if real is None else real], 1)
        positions = (self._mask.cumsum(1)[:, -ids.shape[1] :] - 1).clamp(0, self._network.context - 1)
        output = self._network.model(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=positions,
            use_cache=True,
            logits_to_keep=1,
            **self._memory,
        )
        self._memory = cache_of(output)
        logits: Tensor = output.logits[:, -1]
        return logits

    def reorder(self, parents: Tensor) -> None:
        self._select((torch.arange(len(parents), device=parents.device)[:, None] * self._group + parents).flatten())

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        self._select((stay[:, None] * self._group + torch.arange(self._group, device=stay.device)).flatten())

    def _select(self, rows: Tensor) -> None:
        [cache] = self._memory.values()
        cache.reorder_cache(rows)
        self._mask, self._started = self._mask[rows], self._started[rows]
