"""The endless, resumable stream of training batches."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from semaug.data.packing import pack
from semaug.data.ragged import Ints, Ragged

CHUNK_PAIRS = 1 << 15

Position = tuple[int, int]  # chunks finished, and rows taken from the next


@dataclass(frozen=True)
class Batches:
    """Each epoch visits every pair once, in chunks that are strided across the whole corpus.

    A chunk's rows are a function of the seed and the chunk's number, so a position is all there is to save.
    `synthetic` holds N sources for each pair. With `use="mix"` a visit takes the real source or one of those,
    each once in N + 1 epochs. With `use="pair"` it takes the real source and a random one of those.
    """

    source: Ragged
    target: Ragged
    rows: int
    width: int
    seed: tuple[int, ...]
    synthetic: Ragged | None = None
    use: Literal["mix", "pair"] = "mix"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows, 3 if self.synthetic is not None and self.use == "pair" else 2, 3, self.width

    @property
    def chunks(self) -> int:
        return math.ceil(len(self.target) / CHUNK_PAIRS)

    def stream(self, position: Position = (0, 0)) -> Iterator[tuple[Ints, Position]]:
        """Yield each batch with the position that follows it. The next chunk is packed meanwhile."""
        first, taken = position
        parts: list[Ints] = []
        missing = self.rows
        with ThreadPoolExecutor(1) as packer:
            upcoming = packer.submit(self.chunk, first)
            for number in count(first):
                rows, upcoming = upcoming.result(), packer.submit(self.chunk, number + 1)
                while taken + missing <= len(rows):
                    parts.append(rows[taken : taken + missing])
                    taken += missing
                    yield np.concatenate(parts), (number, taken)
                    parts, missing = [], self.rows
                parts.append(rows[taken:])
                missing -= len(rows) - taken
                taken = 0

    def chunk(self, number: int) -> Ints:
        epoch, turn = divmod(number, self.chunks)
        stripe = int(self._random(0, epoch).permutation(self.chunks)[turn])
        pairs = np.arange(stripe, len(self.target), self.chunks)
        random = self._random(1, number)
        order = random.permutation(len(pairs))
        pairs = pairs[order]
        sources = [self.source.take(pairs)]
        if self.synthetic is not None:
            samples = len(self.synthetic) // len(self.target)
            if self.use == "pair":
                choice = random.integers(samples, size=len(pairs))
            else:  # choice N is the real source
                choice = (self._random(2, stripe).integers(samples + 1, size=len(pairs))[order] + epoch) % (samples + 1)
            # Only a sample that runs on can be longer than a row, which holds every real sentence.
            drawn = self.synthetic.take(pairs * samples + choice % samples, limit=self.width - 1)
            if self.use == "pair":
                sources.append(drawn)
            else:
                sources = [(sources[0] + drawn).take(np.arange(len(pairs)) + len(pairs) * (choice < samples))]
        packed = pack([*sources, self.target.take(pairs)], self.width)
        return packed[random.permutation(len(packed))]

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, purpose, number])
