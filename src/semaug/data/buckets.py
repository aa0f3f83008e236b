"""Batches for a recurrent network: one sentence a row, and sentences of about one length.

Their shapes vary, but come from a short list, so that each can be replayed as a CUDA graph.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from semaug.data.batches import Batches, Position
from semaug.data.ragged import Ints

WIDTH_BITS = 4  # a width has at most so many significant bits, so less than an eighth of it is padding


def by_length(batches: Batches, position: Position = (0, 0)) -> Iterator[tuple[Ints, Position]]:
    """As `batches.stream`, with the same examples and the same room in each. A position counts batches, not rows."""
    first, taken = position
    for number in count(first):
        chunk = bucket(batches.chunk(number), batches.rows * batches.width)
        order = np.random.default_rng([*batches.seed, number]).permutation(len(chunk))
        for place in range(taken, len(chunk)):
            yield chunk[order[place]], (number, place + 1)
        taken = 0


def bucket(packed: Ints, room: int) -> list[Ints]:
    """Unpack rows into batches of at most `room` tokens a side."""
    tokens, segments, positions = packed.transpose(2, 1, 0, 3).reshape(3, packed.shape[1], -1)  # [sides, ·]
    real = segments > 0
    firsts, lasts = real & (positions == 0), real & (np.roll(positions, -1, 1) == 0)
    starts, ends = (np.nonzero(marks)[1].reshape(len(tokens), -1).T for marks in (firsts, lasts))  # [examples, sides]
    lengths = ends + 1 - starts
    waiting = np.argsort(-lengths.max(1), kind="stable")
    batches: list[Ints] = []
    while len(waiting):
        longest = int(lengths[waiting[0]].max())
        unit = 1 << max(0, longest.bit_length() - WIDTH_BITS)
        columns = np.arange(-(-longest // unit) * unit)
        batch = np.zeros((max(1, room // len(columns)), len(tokens), 3, len(columns)), np.int32)
        chosen, waiting = waiting[: len(batch)], waiting[len(batch) :]
        inside = columns < lengths[chosen, :, None]
        ids = tokens[np.arange(len(tokens))[:, None], (starts[chosen, :, None] + columns) * inside]
        batch[: len(chosen)] = np.stack([ids * inside, inside, columns * inside], 2)
        batches.append(batch)
    return batches
