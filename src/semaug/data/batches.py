"""The endless, resumable stream of training batches."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from itertools import count
from operator import add
from typing import Literal

import numpy as np

from semaug.data.packing import pack
from semaug.data.ragged import Ints, Ragged
from semaug.text.codec import BOS

CHUNK_PAIRS = 1 << 15

Use = Literal["mix", "pair"]
Position = tuple[int, int]  # chunks finished, and rows taken from the next


@dataclass(frozen=True)
class Part:
    """Pairs of one kind. An epoch visits each `weight` times."""

    source: Ragged
    target: Ragged
    synthetic: Ragged | None = None  # N sources for each pair
    weight: float = 1.0
    real: bool = True  # or else a model wrote `source` too

    @property
    def visits(self) -> int:
        return math.ceil(len(self.target) * self.weight)

    @property
    def stride(self) -> int:
        """Where an epoch takes only some of the pairs, steps of this size spread them over the whole part."""
        size = len(self.target)
        return next(step for step in count(round(0.618 * size)) if math.gcd(step, size) == 1) if self.weight % 1 else 1


@dataclass(frozen=True)
class Batches:
    """An epoch comes in chunks, each strided across every part.

    A chunk's rows are a function of the seed and the chunk's number, so a position is all there is to save.
    With `use="mix"` a visit takes the pair's own source or a synthetic one, each once in N + 1 epochs.
    With `use="pair"` it takes its own source and a random synthetic one.
    """

    parts: Sequence[Part]
    rows: int
    width: int
    seed: tuple[int, ...]
    use: Use = "mix"
    tag: bool = False  # what a model wrote begins with BOS, which no source has otherwise

    @property
    def chunks(self) -> int:
        return math.ceil(sum(part.visits for part in self.parts) / CHUNK_PAIRS)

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
        random = self._random(1, number)
        examples = [self._examples(part, epoch, stripe, random) for part in self.parts]
        sides = [reduce(add, side) for side in zip(*examples, strict=True)]
        if len(examples) > 1:  # so that the parts share rows
            order = random.permutation(len(sides[0]))
            sides = [side.take(order) for side in sides]
        packed = pack(sides, self.width)
        return packed[random.permutation(len(packed))]

    def _examples(self, part: Part, epoch: int, stripe: int, random: np.random.Generator) -> list[Ragged]:
        """The sources and targets of a stripe. With a weight below 1, an epoch goes on where the last one stopped."""
        pairs = (np.arange(stripe, part.visits, self.chunks) + epoch * part.visits) % max(1, len(part.target))
        order = random.permutation(len(pairs))
        pairs = pairs[order] * part.stride % max(1, len(part.target))
        own = part.source.take(pairs) if part.real else self._written(part.source, pairs)
        target = part.target.take(pairs, limit=self.width - 1)
        if not part.synthetic:
            return [own, own, target] if self.use == "pair" else [own, target]
        samples = len(part.synthetic) // len(part.target)
        if self.use == "pair":
            return [
                own,
                self._written(part.synthetic, pairs * samples + random.integers(samples, size=len(pairs))),
                target,
            ]
        # Choice N is the pair's own source.
        choice = (self._random(2, stripe).integers(samples + 1, size=len(pairs))[order] + epoch) % (samples + 1)
        either = own + self._written(part.synthetic, pairs * samples + choice % samples)
        return [either.take(np.arange(len(pairs)) + len(pairs) * (choice < samples)), target]

    def _written(self, sentences: Ragged, indices: Ints) -> Ragged:
        """Only a sample that runs on can be longer than a row, which holds every real sentence."""
        taken = sentences.take(indices, limit=self.width - 1 - self.tag)
        return taken.prefixed(BOS) if self.tag else taken

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, purpose, number])
