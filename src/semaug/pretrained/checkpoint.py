"""A Hugging Face model and its tokeniser, as transformers reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from semaug.errors import SemaugError
from semaug.extras import extra

MAX_LENGTH = 250  # source ids at once. Translation models have learnt from sentences, whatever their positions allow


@dataclass(frozen=True)
class Checkpoint:
    name: str  # as the user gave it
    model: Any
    tokenizer: Any

    @classmethod
    def read(cls, name: str, folder: Path) -> Self:
        """Only tensors are taken from pickled weights, and no code of the folder's is run."""
        with extra("pretrained", "a Hugging Face model"):
            from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        with blaming(name), _without_bars():
            tokenizer = AutoTokenizer.from_pretrained(folder, **safely)
            model, report = AutoModelForSeq2SeqLM.from_pretrained(
                folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **safely
            )
        # transformers makes up what is missing: random weights, or a tokeniser without words.
        if missing := sorted(report["missing_keys"]):
            raise SemaugError(f"{name} is incomplete: it lacks {len(missing)} weights, such as {missing[0]}")
        files = [*tokenizer.vocab_files_names.values()]
        if files and not any((folder / file).exists() for file in [*files, "tokenizer.json"]):
            raise SemaugError(f"{name} is incomplete: it has no tokeniser ({', '.join(files)})")
        return cls(name, model.eval().requires_grad_(False), tokenizer)

    @property
    def positions(self) -> int | None:
        """The length of its table of positions, if it has one."""
        return getattr(self.model.config, "max_position_embeddings", None)

    @property
    def max_length(self) -> int:
        return min(MAX_LENGTH, self.positions // 2) if self.positions else MAX_LENGTH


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
def _without_bars() -> Iterator[None]:
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
