"""The form in which a model reads and writes text. It is saved with the model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from semaug.text.languages import primary
from semaug.text.lines import normalise
from semaug.text.tokenizers import Spaces, Tokenizer, tokenizer


@dataclass(frozen=True)
class Conventions:
    tokenized: bool = False  # words are what stands between spaces
    lowercase: bool = False
    normalize_punctuation: bool = False

    def apply(self, line: str, language: str) -> str:
        line = normalise(line)
        if self.normalize_punctuation:
            line = normalise(_punctuation_normaliser(language)(line))
        return normalise(line.lower()) if self.lowercase else line

    def pairs(self, pairs: Iterable[tuple[str, str]], source: str, target: str) -> Iterator[tuple[str, str]]:
        return ((self.apply(left, source), self.apply(right, target)) for left, right in pairs)

    def tokenizer(self, language: str) -> Tokenizer:
        return Spaces() if self.tokenized else tokenizer(language)

    def words(self, line: str, language: str) -> list[str]:
        return self.tokenizer(language).split(self.apply(line, language))


RAW = Conventions()


@cache
def _punctuation_normaliser(language: str) -> Callable[[str], str]:
    from sacremoses import MosesPunctNormalizer

    normalize: Callable[[str], str] = MosesPunctNormalizer(primary(language)).normalize
    return normalize
