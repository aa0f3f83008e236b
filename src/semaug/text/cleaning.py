"""Deciding which training pairs to keep."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from semaug.errors import SemaugError
from semaug.text.conventions import RAW, Conventions
from semaug.text.corpus import Pair
from semaug.text.languages import language
from semaug.text.lines import normalise
from semaug.text.noise import Noise
from semaug.text.rules import JIEBA, Rules, rules_of

USUAL = ("empty", "overlong", "lopsided", "overlap", "duplicate")
MEANINGS = {  # of every cause for which a pair or a line is dropped
    "empty": "a side is blank",
    "overlong": "a side has more subwords than the limit",
    "mojibake": "a side was decoded with the wrong encoding",
    "markup": "a side has HTML or XML that is no part of a sentence",
    "swapped": "each side is in the other's language",
    "lopsided": "one side is much longer than the other",
    "untranslated": "both sides are the same text",
    "wrong_script": "a side is not in its language's script",
    "wrong_language": "a side is clearly in another language",
    "numbers": "the sides have different numbers",
    "overlap": "a side is also in the validation or test data",
    "duplicate": "the same pair came earlier",
    "copies": "what was written is the sentence that was read, or its real counterpart",
    "repeats": "what was written runs in a loop, or was written before for the same line",
    "misaligned": "the models find that the sides do not translate each other",
}
MAX_CHARACTERS_A_WORD = 30  # on average: a line beyond this is overlong without being tokenised
RATIO_SLACK = 2  # words added to each side, so that "Hi" may become "Guten Tag allerseits"
MAX_DROPPED = 0.3  # of a corpus, unless the config allows more
STRAYS = 2  # so few pairs of one cause show no fault, however small the corpus
SLICE = 1 << 20
_BLANK = np.uint64(xxh3_64_intdigest(b""))

Hashes = NDArray[np.uint64]

# Scripts that are written without spaces, with about the characters of a word.
_UNSPACED = {
    regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}]"): 2,
    regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Tai_Tham}]"): 5,
}


def unspaced_words(text: str) -> float:
    return 0 if text.isascii() else sum(len(script.findall(text)) / size for script, size in _UNSPACED.items())


def is_untranslated(source: str, target: str) -> bool:
    return source.casefold().replace(" ", "") == target.casefold().replace(" ", "") and any(map(str.isalpha, source))


def in_wrong_script(text: str, code: str) -> bool:
    """It has letters but none of the language's own, or more of a third script. Latin names occur anywhere."""
    if not (patterns := _letters(code)):
        return False
    own, latin, other = patterns
    if not other.search(text):
        return not own.search(text) and bool(latin.search(text))
    return len(other.findall(text)) > len(own.findall(text))


@cache
def _letters(code: str) -> list[regex.Pattern[str]]:
    own = "".join(rf"\p{{Script={script}}}" for script in language(code).alphabets)
    try:
        return list(map(regex.compile, (f"[{own}]", r"\p{Latin}", rf"[^\P{{L}}\p{{Latin}}\p{{Common}}{own}]")))
    except regex.error:  # the language's script is not known
        return []


def hash_pairs(pairs: Iterable[Pair]) -> Hashes:
    """[pairs, 2]: a hash of each side that ignores spacing, so tokenised copies match too."""
    sides = (xxh3_64_intdigest(normalise(side).replace(" ", "").encode()) for pair in pairs for side in pair)
    return np.fromiter(sides, np.uint64).reshape(-1, 2)


def overlapping(hashes: Hashes, others: Hashes) -> NDArray[np.bool_]:
    """Which pairs share their source or their target with one of `others`. A blank side is no match."""
    found = np.zeros(len(hashes), bool)
    for start in range(0, len(others), SLICE):  # `others` may be a whole mapped corpus
        part = others[start : start + SLICE]
        for side in (0, 1):
            found |= np.isin(hashes[:, side], part[:, side]) & (hashes[:, side] != _BLANK)
    return found


class Screened(NamedTuple):
    """A block of pairs after the tests that look at one pair at a time."""

    lines: list[bytes]  # the cause for which the pair is dropped, or TAB, source words, TAB, target words
    hashes: Hashes

    @property
    def causes(self) -> list[str]:
        """For each pair, why it is dropped, or ''."""
        return [line.partition(b"\t")[0].decode().strip() for line in self.lines]

    def sides(self, positions: Iterable[int]) -> list[list[str]]:
        """The marked words of these pairs' sources, and of their targets, between spaces."""
        cells = b"".join([self.lines[i] for i in positions]).decode().split("\t")
        return [cells[1::2], cells[2::2]]


@dataclass(frozen=True)
class Screen:
    """Tokenises a block and applies the tests that need no other pair. It runs in worker processes."""

    source: str
    target: str
    max_length: int
    max_ratio: float
    causes: tuple[str, ...] = USUAL
    conventions: Conventions = RAW
    given_rules: Sequence[Rules] = ()  # of the two sides, if a model fixes them
    noise: Noise = Noise()  # noqa: RUF009

    @cached_property
    def rules(self) -> Sequence[Rules]:
        return self.given_rules or [rules_of(language(code)) for code in (self.source, self.target)]

    def __call__(self, pairs: Sequence[Pair]) -> Screened:
        formed = list(self.conventions.pairs(pairs, *self.rules))
        lines = [f"{self._judge(*pair, raw)}\n".encode() for pair, raw in zip(formed, pairs, strict=True)]
        return Screened(lines, hash_pairs(formed))

    def _judge(self, source: str, target: str, raw: Pair) -> str:
        if not (source and target) and "empty" in self.causes:
            return "empty"
        if max(len(source), len(target)) > self.max_length * MAX_CHARACTERS_A_WORD:
            return "overlong"
        if cause := self.noise.in_form(raw):
            return cause
        left = self.conventions.tokenizer(self.rules[0]).split(source)
        right = self.conventions.tokenizer(self.rules[1]).split(target)
        if max(len(left), len(right)) > self.max_length:
            return "overlong"
        short, long = sorted((self._length(0, source, left), self._length(1, target, right)))
        if long + RATIO_SLACK > self.max_ratio * (short + RATIO_SLACK) and "lopsided" in self.causes:
            return "lopsided"
        if "untranslated" in self.causes and is_untranslated(source, target):
            return "untranslated"
        if "wrong_script" in self.causes and any(map(in_wrong_script, (source, target), (self.source, self.target))):
            return "wrong_script"
        return self.noise.in_content(raw) or f"\t{' '.join(left)}\t{' '.join(right)}"

    def _length(self, side: int, text: str, words: list[str]) -> float:
        """In words, which are estimated from the characters where no tokeniser has found them."""
        found = language((self.source, self.target)[side]).spaced or self.rules[side] == JIEBA
        return len(words) if found and not self.conventions.tokenized else max(len(words), unspaced_words(text))


class Cleaner:
    """Applies the tests that compare pairs, block after block, and counts every cause."""

    def __init__(self, held_out: Hashes, causes: Sequence[str] = USUAL) -> None:
        self.read = 0
        self.dropped = Counter(dict.fromkeys(causes, 0))
        self._blank = 0  # rows with no text on either side
        self._held_out = held_out
        self._seen: list[Hashes] = []  # sorted runs of falling size: 8 bytes a pair, where a set takes 70

    def keep(self, block: Screened) -> NDArray[np.intp]:
        """The positions in `block` of the pairs that stay."""
        return np.flatnonzero([not cause for cause in self.causes(block)])

    def causes(self, block: Screened) -> list[str]:
        """For each pair of the next block, why it is dropped, or ''."""
        causes = block.causes
        self.read += len(causes)
        self._blank += int((block.hashes == _BLANK).all(1).sum()) if "empty" in self.dropped else 0
        kept = np.flatnonzero([not cause for cause in causes])
        for cause, passing in {"overlap": self._unseen, "duplicate": self._first_sightings}.items():
            if cause in self.dropped:
                before, kept = kept, kept[passing(block.hashes[kept])]
                for position in np.setdiff1d(before, kept, assume_unique=True):
                    causes[position] = cause
        self.dropped.update(filter(None, causes))
        return causes

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items())

    def check(self, key: str, unit: str, max_dropped: float, remedies: Mapping[str, str]) -> None:
        """Stop if nothing is left, or if too much was lost. Blank rows and duplicates are no loss."""
        if self.dropped.total() == self.read:
            raise SemaugError(f"{key}: cleaning removed all {self.read:,} {unit}: {self.summary}")
        lost = self.dropped - Counter(empty=self._blank, duplicate=self.dropped["duplicate"])
        share = lost.total() / (self.read - self._blank)
        if share > max_dropped and max(lost.values()) > STRAYS:
            [(cause, _)] = lost.most_common(1)
            raise SemaugError(
                f"{key}: cleaning would drop {lost.total():,} of {self.read - self._blank:,} {unit} ({share:.0%}): "
                f"{', '.join(f'{count:,} {name}' for name, count in lost.most_common())}. {remedies[cause]} "
                f"To accept the loss, set clean: {{max_dropped: {math.ceil(100 * share) / 100:g}}}."
            )

    def _unseen(self, hashes: Hashes) -> NDArray[np.intp]:
        return np.flatnonzero(~overlapping(hashes, self._held_out))

    def _first_sightings(self, hashes: Hashes) -> NDArray[np.intp]:
        new, positions = np.unique(hashes[:, 0] * np.uint64(3) + hashes[:, 1], return_index=True)
        for run in self._seen:
            absent = run.take(run.searchsorted(new), mode="clip") != new
            new, positions = new[absent], positions[absent]
        while self._seen and len(self._seen[-1]) <= len(new):
            new = np.concatenate([self._seen.pop(), new])
            new.sort()
        if len(new):
            self._seen.append(new)
        return np.sort(positions)
