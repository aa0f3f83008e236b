"""SentencePiece in place of words and BPE: it needs no rules about a language."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.files import write_json
from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.conventions import RAW, Conventions
from semaug.text.tokenizers import SPACE

BLANK = "\u2581"  # SentencePiece's sign for a space. Where text has this very character, SPACE stands in.


def _library() -> Any:
    try:
        import sentencepiece
    except ImportError:
        raise SemaugError("SentencePiece is not installed: pip install 'semaug[sentencepiece]'") from None
    return sentencepiece


class SentencePieceCodec(Codec):
    """`model` splits text, and `pieces` gives the ids from 4 on: it may be in any order and hold others.

    `prefix` is a piece that begins every encoded line, such as Marian's `>>deu<<`. Text never becomes it.
    """

    def __init__(
        self, language: str, model: bytes, pieces: Sequence[str], conventions: Conventions = RAW, prefix: str = ""
    ) -> None:
        super().__init__(language, "", pieces, conventions)
        self.model = model
        self.prefix = prefix
        self._prefix = [self._ids[prefix]] if prefix else []

    @property
    def format(self) -> int:
        return 2

    def encode(self, line: str) -> list[int]:
        return self.encode_words([self.conventions.apply(line, self.language)])

    def encode_words(self, words: Iterable[str]) -> list[int]:
        ids = [self._ids.get(piece, UNK) for piece in self.split(" ".join(words))]
        return self._prefix + ids if ids else []

    def split(self, line: str) -> list[str]:
        pieces: list[str] = self._processor.encode(line.replace(BLANK, SPACE), out_type=str)
        return pieces

    def decode(self, ids: Iterable[int]) -> str:
        text = "".join([self.pieces[i] for i in ids if i >= SPECIALS and i not in self._prefix])
        return " ".join(text.replace(BLANK, " ").split()).replace(SPACE, BLANK)

    def cut(self, ids: list[int], limit: int) -> list[list[int]]:
        skip = len(self._prefix)
        return [self._prefix + part for part in super().cut(ids[skip:], max(1, limit - skip))]

    def _between_words(self, before: str, after: str) -> bool:
        return after.startswith(BLANK)

    def _identity(self) -> tuple[object, ...]:
        return *super()._identity(), self.model, self.prefix

    @cached_property
    def _processor(self) -> Any:
        try:
            return _library().SentencePieceProcessor(model_proto=self.model)
        except RuntimeError:
            raise SemaugError(f"the SentencePiece model for '{self.language}' is damaged") from None

    def _save_subwords(self, folder: Path) -> None:
        (folder / f"sentencepiece.{self.language}.model").write_bytes(self.model)
        write_json(folder / f"sentencepiece.{self.language}.json", {"prefix": self.prefix})
