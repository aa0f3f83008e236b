"""The form in which a model reads and writes text. It is saved with the model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from semaug.text.lines import normalise
from semaug.text.rules import DOTLESS_I, OWN_PUNCTUATION, OWN_WORDS, Rules
from semaug.text.tokenizers import Spaces, Tokenizer, tokenizer


@dataclass(frozen=True)
class Conventions:
    tokenized: bool = False  # words are what stands between spaces
    lowercase: bool = False
    normalize_punctuation: bool = False

    def apply(self, line: str, rules: Rules) -> str:
        line = normalise(line)
        if self.normalize_punctuation:
            line = normalise(punctuation_normaliser(rules)(line))
        return normalise(lower(line, rules)) if self.lowercase else line

    def pairs(self, pairs: Iterable[tuple[str, str]], source: Rules, target: Rules) -> Iterator[tuple[str, str]]:
        return ((self.apply(left, source), self.apply(right, target)) for left, right in pairs)

    def tokenizer(self, rules: Rules) -> Tokenizer:
        return Spaces() if self.tokenized else tokenizer(rules)

    def words(self, line: str, rules: Rules) -> list[str]:
        return self.tokenizer(rules).split(self.apply(line, rules))

    def tells_apart(self, one: Rules, other: Rules) -> bool:
        """Whether some text gives other words under these rules than under those."""
        steps = (
            (not self.tokenized, OWN_WORDS),
            (self.lowercase, DOTLESS_I),
            (self.normalize_punctuation, OWN_PUNCTUATION),
        )
        return one != other and any(runs and {one, other} & special for runs, special in steps)


RAW = Conventions()


def lower(line: str, rules: Rules) -> str:
    """`line` must be in NFC, where İ is one character."""
    return (line.replace("I", "ı").replace("İ", "i") if rules in DOTLESS_I else line).lower()


@cache
def punctuation_normaliser(rules: Rules) -> Callable[[str], str]:
    from sacremoses import MosesPunctNormalizer

    normalize: Callable[[str], str] = MosesPunctNormalizer(rules).normalize
    return normalize
