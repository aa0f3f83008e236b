"""A Hugging Face model and its tokeniser, as transformers reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging import ERROR
from pathlib import Path
from typing import Any, Self

import torch

from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.inputs.cards import is_code

MAX_LENGTH = 250  # source ids at once. Translation models have learnt from sentences, whatever their positions allow


@dataclass(frozen=True)
class Checkpoint:
    name: str  # as the user gave it
    model: Any
    tokenizer: Any

    @classmethod
    def read(cls, name: str, folder: Path, causal: bool = False) -> Self:
        """Only tensors are taken from pickled weights, and no code of the folder's is run."""
        with extra("pretrained", "a Hugging Face model"):
            from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        kind: Any = AutoModelForCausalLM if causal else AutoModelForSeq2SeqLM
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        with blaming(name), _quietly():
            tokenizer = AutoTokenizer.from_pretrained(folder, **safely)
            model, report = kind.from_pretrained(
                folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **safely
            )
        # transformers makes up what is missing: random weights, or a tokeniser without words.
        if missing := sorted(report["missing_keys"]):
            raise SemaugError(f"{name} is incomplete: it lacks {len(missing)} weights, such as {missing[0]}")
        files = [*tokenizer.vocab_files_names.values()]
        if files and not any((folder / file).exists() for file in [*files, "tokenizer.json"]):
            raise SemaugError(f"{name} is incomplete: it has no tokeniser ({', '.join(files)})")
        if model.config.model_type == "marian" and model.config.tie_word_embeddings:
            _tie(model)
        return cls(name, model.eval().requires_grad_(False), tokenizer)

    @property
    def language_ids(self) -> dict[str, int]:
        """The language codes of NLLB, M2M100 and mBART. Other tokenisers have none."""
        if not hasattr(self.tokenizer, "set_src_lang_special_tokens"):
            return {}
        if hasattr(self.tokenizer, "lang_code_to_id"):
            return dict(self.tokenizer.lang_code_to_id)
        added = self.tokenizer.added_tokens_decoder.items()
        return {token.content: i for i, token in added if is_code(token.content, token.special)}

    @property
    def positions(self) -> int | None:
        """The length of its table of positions, if it has one."""
        return getattr(self.model.config, "max_position_embeddings", None)

    @property
    def max_length(self) -> int:
        return min(MAX_LENGTH, self.positions // 2) if self.positions else MAX_LENGTH


def _tie(model: Any) -> None:
    """Make a Marian model's embeddings its output layer, as transformers did before its release 5.

    The converter long saved a random `lm_head` beside them. transformers keeps it, and even takes it for any table
    that the file leaves out. No other family is tied here: T5's config claims a tie where the head is its own.
    """
    inner = model.model
    tables = [inner.decoder.embed_tokens]
    if model.config.share_encoder_decoder_embeddings:
        tables = [inner.shared, *tables, inner.encoder.embed_tokens]
    head = model.lm_head.weight
    weight = next((table.weight for table in tables if table.weight is not head), head)
    for module in (*tables, model.lm_head):
        module.weight = weight


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Each architecture, tokeniser and weight format fails with its own kinds of error."""
    try:
        yield
    except (SemaugError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise SemaugError(f"transformers cannot use {name}: {type(error).__name__}: {reason}") from None


@contextmanager
def _quietly() -> Iterator[None]:
    """Without progress bars, and without its warnings of missing or untied weights, which `read` deals with."""
    from transformers.utils import logging

    shown, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.set_verbosity(max(verbosity, ERROR))
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shown:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
