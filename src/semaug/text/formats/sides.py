"""The two languages that a reader looks for, and the direction that a file states."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from semaug.errors import SemaugError
from semaug.text.languages import Language, Match, from_code, from_name
from semaug.text.lines import File

log = logging.getLogger(__name__)

LONGEST_NAME = 50
_BETWEEN = re.compile(r"[-_ ]to[-_ ]|[-_ >→/|:2]+")


@dataclass(frozen=True)
class Sides:
    source: Language | None  # monolingual text has none
    target: Language

    def __str__(self) -> str:
        return f"both '{self.source}' and '{self.target}'" if self.source else f"'{self.target}'"

    @property
    def advice(self) -> str:
        if self.source:
            return "Name the fields after their languages, or say which `columns` to read."
        return f"Name the field of sentences '{self.target}' or 'text', or save them one to a line."

    def name(self, text: str) -> Language | None:
        """The language that `text` names in English or in either of the two."""
        return from_name(text, *filter(None, (self.source, self.target)))

    def label(self, text: str) -> Language | None:
        """The language that `text` gives by name or by code."""
        return self.name(text) or from_code(text.strip())

    def check_order(self, path: File, pairs: Sequence[Sequence[str]]) -> None:
        """Refuse sides that no language labels, if their scripts or else the file's name say that they are swapped."""
        expected = ["Latn" in side.scripts for side in (self.source, self.target) if side and side.scripts]
        found = [_is_latin("".join(texts)) for texts in zip(*pairs, strict=True)]
        if set(expected) == set(found) == {True, False}:
            swapped, witness = found != expected, "its scripts put"
        else:
            labels = filter(None, map(self.label, re.findall(r"[^\W\d_]+", path.name)))
            ours = {side.subtag for side in (self.source, self.target) if side}
            named = [label.subtag for label in labels if label.subtag in ours or (label.name and not self.source)]
            swapped, witness = len(set(named)) > 1 and named[0] == self.target.subtag, "its name puts"
        if swapped:
            advice = "Say which `columns` to read: the source's, then the target's, such as 2,1."
            raise SemaugError(
                f"{path}: {witness} '{self.target}' first, where the source is expected. "
                + (advice if self.source else self.advice)
            )


def _is_latin(text: str) -> bool | None:
    letters = regex.sub(r"\P{L}+", "", text)
    return 2 * len(regex.sub(r"\P{Latin}+", "", letters)) > len(letters) if letters else None


@lru_cache(1 << 12)
def direction(sides: Sides, source: str, target: str, pair: str) -> int:
    """1 if a row's labels state the direction of `sides`, -1 if the opposite, 0 if other languages, and 1 if none."""
    stated = [sides.label(source), sides.label(target)]
    for gap in _BETWEEN.finditer(pair if len(pair) <= LONGEST_NAME else ""):
        first, second = pair[: gap.start()], pair[gap.end() :]  # the CA of fr-CA-de is a region
        if first[:1].isupper() == second[:1].isupper() and sides.label(first) and sides.label(second):
            stated = [sides.label(first), sides.label(second)]
            break
    forward, backward = (
        [
            ours.match(theirs)
            for ours, theirs in zip((sides.source, sides.target), order, strict=True)
            if ours and theirs
        ]
        for order in (stated, stated[::-1])
    )
    if Match.NONE not in backward and sum(backward) > (0 if Match.NONE in forward else sum(forward)):
        return -1
    return int(Match.NONE not in forward)


def report_left_out(path: File, sides: Sides, left_out: Counter[str], any_read: bool) -> None:
    """Say how many units were in other languages, by their labels. If all were, that is an error."""
    labels = "; ".join(f"{label} ({count:,})" for label, count in left_out.most_common(10))
    if left_out and not any_read:
        raise SemaugError(f"{path} has no text in {sides}. Its languages are {labels}.")
    if left_out:
        log.warning(f"{path}: left out {left_out.total():,} units that are not in {sides}: {labels}")
