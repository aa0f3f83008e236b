"""The one batch form: sentences end to end in rows of a fixed width.

A packed array is int32 [rows, sides, 3, width]. The sides are the sources and, last, the target. The three
planes hold each token's id, its segment (the sentence's number within the row, from 1; 0 is padding) and
its position in the sentence. The sides of an example share their row and segment.
"""

from collections.abc import Sequence

import numpy as np

from semaug.data.ragged import Ints, Ragged, ranks
from semaug.text.codec import EOS

MIN_WIDTH = 64


def row_width(longest: int) -> int:
    """The width of rows that hold `longest` ids and EOS: a power of two, so that it divides usual batches."""
    return max(MIN_WIDTH, 1 << longest.bit_length())


def slots(width: int) -> int:
    """How many segment numbers a row can use, padding included. A sentence takes at least two tokens."""
    return width // 2 + 1


def pack(sides: Sequence[Ragged], width: int) -> Ints:
    """Lay examples out in as few rows as is quickly possible, adding EOS to each sentence."""
    sizes = np.stack([side.lengths + 1 for side in sides], axis=1)
    row, segment, starts = _place(sizes, width)
    packed = np.zeros((row.max() + 1, len(sides), 3, width), np.int32)
    for i, side in enumerate(sides):
        lay_out(packed[:, i], side, row, segment, starts[:, i])
    return packed


def lay_out(planes: Ints, sentences: Ragged, row: Ints, segment: Ints, start: Ints) -> None:
    """Write each sentence and its EOS into `planes` [rows, 3, width], from column `start` of its `row`."""
    sizes = sentences.lengths + 1
    positions = ranks(sizes)
    rows, columns = np.repeat(row, sizes), np.repeat(start, sizes) + positions
    planes[rows, 0, columns] = np.insert(sentences.ids, sentences.offsets[1:], EOS)
    planes[rows, 1, columns] = np.repeat(segment, sizes)
    planes[rows, 2, columns] = positions


def _place(sizes: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    """Each example's row and segment, and its first column on each side.

    In a round, every row takes the longest waiting example that fits it, the roomiest row choosing first.
    A round is a few array operations over all rows, where first-fit would be a Python loop over examples.
    """
    row, segment, starts = np.zeros(len(sizes), int), np.zeros(len(sizes), int), np.zeros_like(sizes)
    longest = sizes.max(axis=1)
    if longest.max() > width:
        raise ValueError(f"a sentence of {longest.max()} tokens does not fit in a row of {width}")
    waiting = np.argsort(-longest, kind="stable")
    first_row = 0
    while len(waiting):
        count = max(1, sizes[waiting].sum(axis=0).max() // width)
        used, held = np.zeros((count, sizes.shape[1]), int), np.zeros(count, int)
        turn = np.arange(count)
        while True:
            fullest = used.max(axis=1)
            rows = np.argsort(fullest, kind="stable")
            wanted = np.searchsorted(-longest[waiting], fullest[rows] - width)
            picks = np.maximum.accumulate(wanted - turn) + turn  # the next one, where another row came first
            rows, picks = rows[picks < len(waiting)], picks[picks < len(waiting)]
            if not len(picks):
                break
            examples = waiting[picks]
            held[rows] += 1
            row[examples], segment[examples], starts[examples] = first_row + rows, held[rows], used[rows]
            used[rows] += sizes[examples]
            waiting = np.delete(waiting, picks)
        first_row += count
    return row, segment, starts
