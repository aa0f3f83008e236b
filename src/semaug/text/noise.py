"""The noise of crawled text: broken encodings, markup, other languages, swapped sides and numbers that disagree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self, TypeVar

import regex

from semaug.text.identification import CLEAR, in_wrong_language, is_swapped, tolerance
from semaug.text.spans import Kind, masked, numbers

T = TypeVar("T")

OF_A_LINE = ("mojibake", "markup", "wrong_language")  # the causes that need no other side
CAUSES = ("mojibake", "markup", "swapped", "wrong_language", "numbers")
SAMPLE = 1_000  # lines, from which a corpus is judged
SPELT_DIGITS = 2  # a number of up to so many significant digits may be a word on the other side
_TAG = regex.compile("<.*[/=!]")  # and not a placeholder, such as <file>
_DIGIT = regex.compile(r"\d")
_NUMERAL = regex.compile(r"[\p{Numeric_Type=Numeric}\p{Numeric_Type=Digit}]")  # 九, Ⅸ, ½


def spread(items: Iterable[T], total: int) -> list[T]:
    """A sample at even steps through `total` items."""
    return list(islice(items, 0, None, max(1, -(-total // SAMPLE))))


def is_mojibake(line: str) -> bool:
    """It was decoded with the wrong encoding, as `fÃ¼r` was, or has lost bytes in decoding."""
    if line.isascii():
        return False
    from ftfy import fix_encoding
    from ftfy.badness import is_bad

    return "\ufffd" in line or (is_bad(line) and fix_encoding(line) != line)


def has_stray_markup(sides: Sequence[str], tokenized: bool = False) -> bool:
    """A side lies within tags, has those of a page's layout, or has tags or entities that the other lacks.

    Inline tags on both sides are how software is translated, and stay.
    """
    if not any("<" in side or "&" in side for side in sides):
        return False
    counts = []
    for side in sides:
        spans = masked(side, tokenized)[1]
        tags = [span.text for span in spans if _TAG.match(span.text)]
        wrapped = tags and side.lstrip().startswith("<") and side.rstrip().endswith(tags[-1])
        if wrapped or any(span.kind == Kind.BREAK and span.text[0] == "<" for span in spans):
            return True
        counts.append((len(tags), any(span.text[0] == "&" for span in spans)))
    return counts[0] != (counts[1] if len(counts) > 1 else (0, False))


def numbers_disagree(source: str, target: str) -> bool:
    """Each side has a number that the other lacks, or one has a long number and the other has none.

    A translation may spell a number out, and write times, dates and large numbers in its own way.
    """
    sides = source, target
    if not any(map(_DIGIT.search, sides)):
        return False
    left, right = (numbers(side, myriads=True).keys() for side in sides)
    if not (left and right):
        return max(map(len, left | right)) > SPELT_DIGITS and not any(map(_NUMERAL.search, sides))
    first, second = map(_parts, sides)
    return bool(left - right and right - left and first - second and second - first)


def _parts(text: str) -> set[str]:
    """The runs of digits of its numbers, with the hours of the afternoon as on a clock of twelve."""
    runs = {run.lstrip("0") for number in numbers(text) for run in number.split(".")} - {""}
    return {str(int(run) - 12) if len(run) == 2 and 12 < int(run) <= 24 else run for run in runs}


@dataclass(frozen=True)
class Noise:
    """The tests for noise, of pairs or, with one language, of lines. They take text as it was read."""

    causes: Sequence[str] = ()
    languages: Sequence[str] = ()
    tolerances: Sequence[float] = (CLEAR, CLEAR)
    tokenized: bool = False

    @classmethod
    def fitted(
        cls,
        causes: Sequence[str],
        languages: Sequence[str],
        corpus: Iterable[Sequence[str]],
        size: int,
        tokenized: bool,
    ) -> Self:
        """With the tolerances that suit a corpus, which is read only if they are needed."""
        if "wrong_language" not in causes:
            return cls(causes, languages, tokenized=tokenized)
        sample = [sides for sides in spread(corpus, size) if all(sides)]
        tolerances = [tolerance([sides[i] for sides in sample], code) for i, code in enumerate(languages)]
        return cls(causes, languages, tolerances, tokenized)

    def in_form(self, sides: Sequence[str]) -> str:
        """The first cause that would also spoil the lengths and the scripts of the sides, or ''."""
        if "mojibake" in self.causes and any(map(is_mojibake, sides)):
            return "mojibake"
        if "markup" in self.causes and has_stray_markup(sides, self.tokenized):
            return "markup"
        return "swapped" if "swapped" in self.causes and is_swapped(sides, *self.languages) else ""

    def in_content(self, sides: Sequence[str]) -> str:
        """The first of the other causes, or ''."""
        if "wrong_language" in self.causes and any(map(in_wrong_language, sides, self.languages, self.tolerances)):
            return "wrong_language"
        return "numbers" if "numbers" in self.causes and numbers_disagree(*sides) else ""
