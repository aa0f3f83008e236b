"""The folder that preparing leaves: its file names, in one place."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from semaug.data.ragged import Ints, Ragged, append_array, map_array
from semaug.files import read_json, write_json
from semaug.text.cleaning import Hashes, hash_pairs
from semaug.text.codec import Codec
from semaug.text.conventions import Conventions
from semaug.text.corpus import Pair
from semaug.text.loading import load_codec

COUNTED_AT_ONCE = 1 << 24  # ids


@dataclass(frozen=True)
class Prepared:
    """A cleaned and encoded corpus. Side 0 is the source and side 1 the target."""

    folder: Path
    weights: Sequence[float] = ()  # of the training corpora. They are no part of the folder

    def codec(self, side: int) -> Codec:
        return load_codec(self.folder, self.languages[side])

    def train(self, side: int) -> Ragged:
        return Ragged.open(self.folder / f"train.{side}")

    def characters(self, side: int) -> Counter[str]:
        """How often each character occurs on a side of the training pairs."""
        codec, ids, counts = self.codec(side), self.train(side).ids, Counter[str]()
        blocks = np.split(ids, range(COUNTED_AT_ONCE, len(ids), COUNTED_AT_ONCE))
        for i, count in enumerate(np.sum([np.bincount(block, minlength=len(codec)) for block in blocks], 0).tolist()):
            for character in codec.decode([i]) if count else "":
                counts[character] += count
        return counts

    @property
    def lines(self) -> Ints:
        """Each training pair's line in the input, from 1, counting on through a list of corpora."""
        return map_array(self.folder / "train.lines", "<i8")

    @property
    def hashes(self) -> Hashes:
        return map_array(self.folder / "train.hashes", "<u8").reshape(-1, 2)

    def hash_pairs(self, pairs: Iterable[Pair]) -> Hashes:
        """Of other text, to compare with `hashes`."""
        return hash_pairs(self.conventions.pairs(pairs, self.codec(0).rules, self.codec(1).rules))

    @property
    def conventions(self) -> Conventions:
        return Conventions(**self._index.get("conventions", {}))

    @property
    def spans(self) -> list[tuple[int, int, float]]:
        """Where each training corpus starts and stops among the pairs, and its weight."""
        if not self.weights:
            return [(0, len(self.lines), 1.0)]
        sizes = self._index["sizes"]
        ends = self.lines.searchsorted(np.cumsum(sizes), side="right").tolist()
        return [span for span in zip([0, *ends], ends, self.weights, strict=False) if span[0] < span[1]]

    def valid(self, side: int) -> list[str]:
        return [pair[side] for pair in self._index["valid"]]

    @property
    def languages(self) -> list[str]:
        return list(self._index["languages"])

    @cached_property
    def longest(self) -> int:
        """The most ids in any training sentence."""
        return int(read_json(self.folder / "longest.json"))

    @cached_property
    def _index(self) -> Any:
        return read_json(self.folder / "corpus.json")

    def begin(self, codecs: list[Codec], valid: list[Pair], sizes: list[int], conventions: Conventions) -> None:
        index = {"languages": [codec.language for codec in codecs], "valid": valid, "sizes": sizes}
        write_json(self.folder / "corpus.json", index | {"conventions": asdict(conventions)})
        for codec in codecs:
            codec.save(self.folder)

    def append(self, sides: list[Ragged], lines: Ints, hashes: Hashes) -> None:
        for side, sentences in enumerate(sides):
            sentences.append_to(self.folder / f"train.{side}")
        append_array(self.folder / "train.lines", lines)
        append_array(self.folder / "train.hashes", hashes)

    def finish(self, longest: int) -> None:
        write_json(self.folder / "longest.json", longest)


@lru_cache(1)
def worker_codecs(folder: Path) -> list[Codec]:
    """Both sides' codecs, loaded once in each process that works through blocks."""
    return [Prepared(folder).codec(side) for side in (0, 1)]
