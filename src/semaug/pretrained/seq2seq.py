"""Any sequence-to-sequence model of transformers, as a network for our searches.

Our id for a token is theirs plus SPECIALS, except that their end of sentence is our EOS.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from semaug.decoding.stepper import BANNED
from semaug.errors import SemaugError
from semaug.inputs.steering import Direction
from semaug.models.folder import Model
from semaug.models.network import Decoding, Network
from semaug.models.rows import Rows
from semaug.ops.linear import Linear
from semaug.pretrained.checkpoint import Checkpoint
from semaug.text.codec import EOS, SPECIALS, UNK, Codec
from semaug.text.lines import normalise

CODE_IS_START = ("MBartTokenizer", "PLBartTokenizer")  # the others put the language after the start token
WORD_STARTS = ("\u2581", "\u0120", " ")  # in SentencePiece, in byte-level BPE, in plain bytes


def wrap(checkpoint: Checkpoint, direction: Direction, tags: Iterable[str] = ()) -> Model["Seq2Seq"]:
    """`tags` are the tokens that ask for a language, which are no more text than the tokeniser's own are."""
    if direction.source_code:
        checkpoint.tokenizer.src_lang = direction.source_code
    controls = control_ids(checkpoint, tags)
    network = Seq2Seq(checkpoint, direction, controls)
    network.check(checkpoint.name)
    source, target = (TheirCodec(side, checkpoint.tokenizer, controls) for side in (direction.source, direction.target))
    return Model(network, source, target, checkpoint.max_length)


def control_ids(checkpoint: Checkpoint, tags: Iterable[str] = ()) -> set[int]:
    tokenizer = checkpoint.tokenizer
    return {*tokenizer.all_special_ids, *checkpoint.language_ids.values(), *map(tokenizer.convert_tokens_to_ids, tags)}


def use_our_products(model: Any) -> Any:
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = Linear  # the same layer, with the faster product
    return model


class TheirCodec(Codec):
    def __init__(self, language: str, tokenizer: Any, controls: set[int]) -> None:
        pieces = {i: piece for piece, i in tokenizer.get_vocab().items()}  # the source's, if the target has its own
        super().__init__(language, "", [pieces.get(i, "") for i in range(max(pieces) + 1)])
        self._tokenizer = tokenizer
        self._controls = controls - {tokenizer.unk_token_id}
        self.unknown = UNK if tokenizer.unk_token_id is None else tokenizer.unk_token_id + SPECIALS

    def encode(self, line: str) -> list[int]:
        ids: list[int] = []
        for i in _plain(self._tokenizer, normalise(line)):
            # Text that spells a control token stays text: it is read letter by letter.
            ids += (
                self._tokenizer.convert_tokens_to_ids(list(self.pieces[i + SPECIALS])) if i in self._controls else [i]
            )
        return [i + SPECIALS for i in ids]

    def decode(self, ids: Iterable[int]) -> str:
        return normalise(self._tokenizer.decode([i - SPECIALS for i in ids if i >= SPECIALS]))

    def _between_words(self, before: str, after: str) -> bool:
        return after.startswith(WORD_STARTS)


class Seq2Seq(Network):
    def __init__(self, checkpoint: Checkpoint, direction: Direction, controls: set[int]) -> None:
        super().__init__()
        self.model, tokenizer = use_our_products(checkpoint.model), checkpoint.tokenizer
        self.head, self.tail = _frame(tokenizer, direction.prefix or "")
        self.start = _start(checkpoint, direction.target_code)
        end = self.model.generation_config.eos_token_id
        self.end: int = end[0] if isinstance(end, list) else tokenizer.eos_token_id if end is None else end
        self.padding: int = tokenizer.pad_token_id
        self.positions = checkpoint.max_length
        self.last_step = checkpoint.positions - len(self.start) if checkpoint.positions else None
        self.types: int = min(
            getattr(tokenizer, "tgt_vocab_size", len(tokenizer)), len(self.model.get_output_embeddings().weight)
        )
        self.controls = [i + SPECIALS for i in {*controls, self.end} if i < self.types]

    @property
    def target_types(self) -> int:
        return SPECIALS + self.types

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        config = self.model.config.get_text_config(decoder=True)
        width = self.model.get_output_embeddings().weight.shape[1]
        layers = getattr(config, "num_decoder_layers", None) or getattr(config, "decoder_layers", None)
        length += len(self.head) + len(self.tail)
        keys_and_values = group * (length + steps) * (layers or config.num_hidden_layers) * 2 * width
        return int(keys_and_values * self.dtype.itemsize + length * 16 * (width + length) * 4)

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return TheirCache(self, *self.inputs(source), group)

    def inputs(self, source: Rows) -> tuple[Tensor, Tensor]:
        """Their ids and mask: each sentence between `head` and `tail`, then padding."""
        words = source.tokens[:, :-1] - SPECIALS
        ids = torch.cat([words.new_tensor(self.head).expand(len(words), -1), words], dim=1)
        ids, ends = pad(ids, (0, len(self.tail))), source.segments.sum(1, keepdim=True) - 1 + len(self.head)
        columns = torch.arange(ids.shape[1], device=ids.device)
        ids.scatter_(1, ends + columns[: len(self.tail)], ids.new_tensor(self.tail).expand(len(ids), -1))
        mask = columns < ends + len(self.tail)
        return ids.masked_fill(~mask, self.padding), mask.long()

    @torch.inference_mode()
    def check(self, name: str) -> None:
        """Architectures differ in how they keep a cache, so compare two steps with one pass that uses none."""
        word = next(i for i in range(self.target_types - 1, 0, -1) if i not in self.controls) - SPECIALS
        ids = torch.tensor([[*self.head, *self.tail]]).repeat(1, 2)
        decoding = TheirCache(self, ids, torch.ones_like(ids), 1)
        decoding.advance(torch.tensor([self.start]))
        stepped = decoding.advance(torch.tensor([[word]]))
        targets = torch.tensor([[*self.start, word]])
        whole = self.model(ids, torch.ones_like(ids), decoder_input_ids=targets, use_cache=False).logits[:, -1]
        if not torch.allclose(stepped, whole, atol=1e-3 * float(whole.std()), rtol=1e-3):
            raise SemaugError(f"{name} ({self.model.config.model_type}) cannot be run one token at a time")


class TheirCache(Decoding):
    """Each hypothesis is a row. The encoder and the first step, which makes the source's keys, run once a sentence."""

    def __init__(self, network: Seq2Seq, ids: Tensor, mask: Tensor, group: int) -> None:
        self._network, self._group, self._steps = network, group, 0
        self._encoded = network.model.get_encoder()(input_ids=ids, attention_mask=mask)
        self._mask = mask
        self._memory: dict[str, Any] = {}

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        network, count = self._network, len(tokens)
        if self._steps:
            # A hypothesis that has ended may be given any id, and what follows it is never read.
            logits = self.advance((tokens - SPECIALS).clamp(0, network.types - 1).view(-1, 1))
        else:
            logits = self.advance(tokens.new_tensor(network.start).expand(count, -1))
            self._select(torch.arange(count, device=tokens.device).repeat_interleave(self._group))
        ours = bans.repeat(len(logits), 1)
        ours[:, SPECIALS : network.target_types] += logits[:, : network.types]
        ours[:, EOS] += logits[:, network.end]
        ours[:, network.controls] = BANNED
        if network.last_step is not None and self._steps >= network.last_step:
            ours[:, SPECIALS:] = BANNED
        self._steps += 1
        return ours.view(count, -1, len(bans)).expand(-1, self._group, -1)

    def advance(self, ids: Tensor) -> Tensor:
        """Their logits for what follows their `ids` [rows, n]."""
        output = self._network.model(
            encoder_outputs=self._encoded,
            attention_mask=self._mask,
            decoder_input_ids=ids,
            use_cache=True,
            **self._memory,
        )
        self._memory = cache_of(output)
        logits: Tensor = output.logits[:, -1]
        return logits

    def reorder(self, parents: Tensor) -> None:
        firsts = torch.arange(len(parents), device=parents.device)[:, None] * self._group
        [cache] = self._memory.values()
        cache.self_attention_cache.reorder_cache((firsts + parents).flatten())

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        self._select((stay[:, None] * self._group + torch.arange(self._group, device=stay.device)).flatten())

    def _select(self, rows: Tensor) -> None:
        [cache] = self._memory.values()
        cache.reorder_cache(rows)
        self._encoded.last_hidden_state = self._encoded.last_hidden_state[rows]
        self._mask = self._mask[rows]


def cache_of(output: Any) -> dict[str, Any]:
    """The cache of a model's output, under the name that this release of transformers has for it."""
    from transformers import Cache

    return {name: value for name, value in output.items() if isinstance(value, Cache)}


def _plain(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def _frame(tokenizer: Any, prefix: str) -> tuple[list[int], list[int]]:
    """The ids before and after any source: the tokeniser's own, and the prefix."""
    word = _plain(tokenizer, "a")
    framed = tokenizer.encode("a")
    place = next(i for i in range(len(framed)) if framed[i : i + len(word)] == word)
    # A space at the end of the prefix belongs to the next word, or is a token, as the tokeniser has it.
    joined = _plain(tokenizer, prefix + "a")
    lead = joined[: -len(word)] if joined[-len(word) :] == word else _plain(tokenizer, prefix)
    return framed[:place] + lead, framed[place + len(word) :]


def _start(checkpoint: Checkpoint, code: str | None) -> list[int]:
    """What the decoder reads before it first chooses."""
    settings, tokenizer = checkpoint.model.generation_config, checkpoint.tokenizer
    forced = checkpoint.language_ids[code] if code else settings.forced_bos_token_id
    if code and type(tokenizer).__name__ in CODE_IS_START:
        return [forced]
    start = settings.bos_token_id if settings.decoder_start_token_id is None else settings.decoder_start_token_id
    return [start] if forced is None else [start, forced]
