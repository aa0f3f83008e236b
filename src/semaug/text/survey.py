"""One pass over a corpus: its size, and a random sample from which to judge it and to hold out test sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import nsmallest
from typing import Self

from xxhash import xxh3_64_intdigest

from semaug.text.cleaning import hash_pairs, in_wrong_script, unspaced_words
from semaug.text.corpus import Pair

SAMPLE = 10_000  # pairs


@dataclass(frozen=True)
class Survey:
    pairs: int  # with text on both sides
    sample: list[Pair]  # distinct, in an order that depends only on their text

    @classmethod
    def of(cls, corpus: Iterable[Pair]) -> Self:
        count, sample = 0, dict[int, Pair]()
        for source, target in corpus:
            if source.strip() and target.strip():
                count += 1
                sample[xxh3_64_intdigest(f"{source}\n{target}".encode())] = source, target
                if len(sample) > 4 * SAMPLE:
                    sample = dict(nsmallest(SAMPLE, sample.items()))
        return cls(count, [pair for _, pair in nsmallest(SAMPLE, sample.items())])

    @property
    def words(self) -> int:
        """About how many each side has."""
        lengths = [max(len(line.split()), unspaced_words(line)) for pair in self.sample for line in pair]
        return round(self.pairs * sum(lengths) / len(lengths))

    def is_tokenized(self) -> bool:
        """On both sides, full stops stand apart."""
        for side in zip(*self.sample, strict=True):
            endings = [line.rstrip()[-2:] for line in side if line.rstrip().endswith((".", "。"))]
            if 2 * sum(ending[0] == " " for ending in endings) <= len(endings):
                return False
        return True

    def is_misfiled(self, side: int, language: str) -> bool:
        """More of a side is in another script than stray lines would explain."""
        return 4 * sum(in_wrong_script(pair[side], language) for pair in self.sample) > len(self.sample)


def apart(pairs: list[Pair], others: Iterable[Pair]) -> Iterator[Pair]:
    """Those of `pairs` that share neither side with an earlier one, or with any of `others`."""
    seen = set(hash_pairs(others).ravel().tolist())
    for pair, hashes in zip(pairs, hash_pairs(pairs).tolist(), strict=True):
        if seen.isdisjoint(hashes):
            seen.update(hashes)
            yield pair
