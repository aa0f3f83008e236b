"""The endless, resumable stream of training batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from itertools import count
from operator import add
from typing import Literal

import numpy as np

from semaug.data.packing import pack
from semaug.data.ragged import Groups, Ints, Ragged
from semaug.text.codec import BOS

CHUNK_PAIRS = 1 << 15

Use = Literal["mix", "pair"]
Position = tuple[int, int]  # chunks finished, and rows taken from the next


@dataclass(frozen=True)
class Part:
    """Pairs of one kind. An epoch visits each `given` sentence `weight` times, with one of its counterparts."""

    real: Ragged | None  # its real counterpart. Without one, the first of its group stands in
    given: Ragged
    written: Groups | None = None  # its synthetic counterparts
    weight: float = 1.0
    writes_targets: bool = False  # the given sentences are the sources
    reads: int = 0  # the side of the corpus whose language its sources have
    kept: Ints | None = None  # the only ones that are visited, if a filter has dropped the others

    @property
    def size(self) -> int:
        return len(self.given if self.kept is None else self.kept)

    @property
    def visits(self) -> int:
        return math.ceil(self.size * self.weight)

    @property
    def has_paraphrases(self) -> bool:
        return bool(self.written and not self.writes_targets and (self.written.sizes > (self.real is None)).any())

    @property
    def stride(self) -> int:
        """Where an epoch takes only some of the pairs, steps of this size spread them over the whole part."""
        size = self.size
        return next(step for step in count(round(0.618 * size)) if math.gcd(step, size) == 1) if self.weight % 1 else 1


@dataclass(frozen=True)
class Batches:
    """The stream of batches. An epoch comes in chunks, each strided across every part.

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
    modify: Callable[[list[Ragged], int, np.random.Generator], list[Ragged]] | None = None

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
        if self.modify:
            draws = self._random(3, number)
            examples = [self.modify(sides, part.reads, draws) for sides, part in zip(examples, self.parts, strict=True)]
        sides = [reduce(add, side) for side in zip(*examples, strict=True)]
        if len(examples) > 1:  # so that the parts share rows
            order = random.permutation(len(sides[0]))
            sides = [side.take(order) for side in sides]
        packed = pack(sides, self.width)
        return packed[random.permutation(len(packed))]

    def _examples(self, part: Part, epoch: int, stripe: int, random: np.random.Generator) -> list[Ragged]:
        """The sources and targets of a stripe. With a weight below 1, an epoch goes on where the last one stopped."""
        pairs: Ints = (np.arange(stripe, part.visits, self.chunks) + epoch * part.visits) % max(1, part.size)
        order = random.permutation(len(pairs))
        pairs = pairs[order] * part.stride % max(1, part.size)
        pairs = pairs if part.kept is None else part.kept[pairs]
        given, own = part.given.take(pairs, limit=self.width - 1), None if part.real is None else part.real.take(pairs)
        other = own
        if part.written:
            group = part.written.take(pairs)
            first, samples = group.starts + (own is None), group.sizes - (own is None)
            own = self._written(part, group.starts) if own is None else own
            if self.use == "pair" and not part.writes_targets:
                choice = random.integers(samples.clip(min=1))
            else:  # choice N is the pair's own
                choice = (self._random(2, stripe).integers(samples[np.argsort(order)] + 1)[order] + epoch) % (
                    samples + 1
                )
            synthetic = choice < samples
            places = np.where(synthetic, len(pairs) + synthetic.cumsum() - 1, np.arange(len(pairs)))
            other = (own + self._written(part, (first + choice)[synthetic])).take(places)
        assert own is not None
        assert other is not None
        sources, target = ([given, given], other) if part.writes_targets else ([own, other], given)
        return [*sources[self.use == "mix" :], target]

    def _written(self, part: Part, indices: Ints) -> Ragged:
        """Only a sample that runs on can be longer than a row, which holds every real sentence."""
        assert part.written
        tag = self.tag and not part.writes_targets
        taken = part.written.sentences.take(indices, limit=self.width - 1 - tag)
        return taken.prefixed(BOS) if tag else taken

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, purpose, number])
