"""Language identification, by py3langid. A language that it does not know is not tested."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from semaug.text.corpus import Pair
from semaug.text.languages import language
from semaug.text.spans import KINDS, masked

# Evidence is a log-likelihood ratio over the root of the line's bytes, which keeps its scale at every length.
# Sound lines of two or three words, which are often taken for another language, stay below this.
CLEAR = 2.0
FEWEST_LINES = 20  # from which a corpus is judged
MOST_CHARACTERS = 500  # of a line, that are looked at
_LABELS = {"nb": "no", "fil": "tl", "ki": "kik", "gn": "gug"}  # where py3langid's are not the subtags
_SECOND_SCRIPTS = ("kk", "uz", "bs")  # it has learnt only one of their two alphabets
_UNMASK = str.maketrans(KINDS, " " * len(KINDS))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


@cache
def label(code: str) -> str | None:
    """py3langid's name for a language, if it knows it in the script that the code states."""
    given = language(code)
    name = _LABELS.get(given.subtag, given.subtag)
    usual = given.chinese or set(given.scripts) <= set(language(given.subtag).scripts)
    return name if usual and given.subtag not in _SECOND_SCRIPTS and name in _identifier().labels else None


def _scores(line: str) -> dict[str, float]:
    """By language, the likeliest first. Addresses, markup and numbers belong to none, and are left out."""
    words = " ".join(masked(line[:MOST_CHARACTERS])[0].translate(_UNMASK).split())
    weight = 1 / math.sqrt(len(words.encode())) if any(map(str.isalpha, words)) else 0
    return {name: weight * score for name, score in _identifier().rank(words)}


def _against(scores: dict[str, float], own: str) -> float:
    """The evidence for the likeliest other language, against this one."""
    return next(score for name, score in scores.items() if name != own) - scores[own]


def _is_likeliest(line: str, own: str | None) -> bool:
    return bool(own and _identifier().classify(line[:MOST_CHARACTERS])[0] == own)


def tolerance(lines: Sequence[str], code: str) -> float:
    """How much evidence against its language a line of this corpus may have.

    A language with close relatives gets more. Only the surer half of the lines count, since noise lies in the other.
    """
    if not (own := label(code)) or len(lines) < FEWEST_LINES:
        return CLEAR
    low, median = np.percentile([_against(_scores(line), own) for line in lines], [16, 50])
    return CLEAR + float(np.clip(2 * median - low, 0, CLEAR))


def in_wrong_language(line: str, code: str, tolerated: float = CLEAR) -> bool:
    own = label(code)
    return own is not None and not _is_likeliest(line, own) and _against(_scores(line), own) > tolerated


def is_swapped(pair: Sequence[str], source: str, target: str) -> bool:
    """Each side reads as the language of the other. Where only one of the two is known, that one is misplaced."""
    first, second = labels = label(source), label(target)
    if first == second or any(map(_is_likeliest, pair, labels)):
        return False
    left, right = map(_scores, pair)
    if first and second:
        evidence = left[second] - left[first], right[first] - right[second]
        return min(evidence) > 0 and sum(evidence) > 2 * CLEAR
    known, home, away = (first, left, right) if first else (str(second), right, left)
    return _against(home, known) > CLEAR and _against(away, known) < 0


def mostly_swapped(pairs: Iterable[Pair], source: str, target: str) -> bool:
    found = [is_swapped(pair, source, target) for pair in pairs if all(pair)]
    return len(found) >= FEWEST_LINES and 4 * sum(found) > 3 * len(found)
