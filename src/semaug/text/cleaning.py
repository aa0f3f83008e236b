"""Deciding which training pairs to keep."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from semaug.text.corpus import Pair
from semaug.text.lines import normalise
from semaug.text.tokenizers import tokenizer

CAUSES = ("empty", "overlong", "lopsided", "overlap", "duplicate")
MAX_CHARACTERS_A_WORD = 30  # on average: a line beyond this is overlong without being tokenised
RATIO_SLACK = 2  # words added to each side, so that "Hi" may become "Guten Tag allerseits"
SLICE = 1 << 20

Hashes = NDArray[np.uint64]


def hash_pairs(pairs: Iterable[Pair]) -> Hashes:
    """[pairs, 2]: a hash of each side that ignores spacing, so tokenised copies match too."""
    sides = (xxh3_64_intdigest(normalise(side).replace(" ", "").encode()) for pair in pairs for side in pair)
    return np.fromiter(sides, np.uint64).reshape(-1, 2)


def overlapping(hashes: Hashes, others: Hashes) -> NDArray[np.bool_]:
    """Which pairs share their source or their target with one of `others`."""
    found = np.zeros(len(hashes), bool)
    for start in range(0, len(others), SLICE):  # `others` may be a whole mapped corpus
        part = others[start : start + SLICE]
        found |= np.isin(hashes[:, 0], part[:, 0]) | np.isin(hashes[:, 1], part[:, 1])
    return found


class Screened(NamedTuple):
    """A block of pairs after the tests that look at one pair at a time."""

    lines: list[bytes]  # the cause for which the pair is dropped, or TAB, source words, TAB, target words
    hashes: Hashes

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

    def __call__(self, pairs: Sequence[Pair]) -> Screened:
        lines = [f"{self._judge(normalise(source), normalise(target))}\n".encode() for source, target in pairs]
        return Screened(lines, hash_pairs(pairs))

    def _judge(self, source: str, target: str) -> str:
        if not source or not target:
            return "empty"
        if max(len(source), len(target)) > self.max_length * MAX_CHARACTERS_A_WORD:
            return "overlong"
        left, right = tokenizer(self.source).split(source), tokenizer(self.target).split(target)
        short, long = sorted((len(left), len(right)))
        if long > self.max_length:
            return "overlong"
        if long + RATIO_SLACK > self.max_ratio * (short + RATIO_SLACK):
            return "lopsided"
        return f"\t{' '.join(left)}\t{' '.join(right)}"


class Cleaner:
    """Applies the tests that compare pairs, block after block, and counts every cause."""

    def __init__(self, held_out: Hashes) -> None:
        self.read = 0
        self.dropped = Counter(dict.fromkeys(CAUSES, 0))
        self._held_out = held_out
        self._seen: list[Hashes] = []  # sorted runs of falling size: 8 bytes a pair, where a set takes 70

    def keep(self, block: Screened) -> NDArray[np.intp]:
        """The positions in `block` of the pairs that stay."""
        causes = [line.partition(b"\t")[0].decode().strip() for line in block.lines]
        self.read += len(causes)
        self.dropped.update(filter(None, causes))
        sound = np.flatnonzero([not cause for cause in causes])
        unseen = sound[~overlapping(block.hashes[sound], self._held_out)]
        kept = unseen[self._first_sightings(block.hashes[unseen])]
        self.dropped.update(overlap=len(sound) - len(unseen), duplicate=len(unseen) - len(kept))
        return kept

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
