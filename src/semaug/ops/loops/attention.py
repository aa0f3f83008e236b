"""Attention for a list of queries, each of which reads only the columns that it sees."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semaug.ops.loops.compiler import LOWEST, Floats, Integers, Loop, compiled
from semaug.ops.loops.vectors import exp, full, load, maximum, store, total


def attend(projected: Tensor, memory: Tensor, allowed: Tensor, queries: Integers, columns: Tensor | None) -> Tensor:
    """The heads' weighted values, side by side. `memory` [2, rows, heads, keys, size] may have its axes in any order.

    With `columns`, `projected` holds keys and values too. A query writes its own as far beyond the first of those
    columns as it stands in its row.
    """
    _, _, heads, _, size = memory.shape
    span = 1 + sum((length - 1) * stride for length, stride in zip(memory.shape, memory.stride(), strict=True))
    output = projected.new_empty(*projected.shape[:2], heads * size)
    _loop(heads, size)(
        projected.contiguous().numpy().reshape(len(queries), -1),
        memory.as_strided([span], [1]).numpy(),
        *memory.stride()[:4],
        allowed.numpy()[:, 0],
        queries,
        -1 if columns is None else int(columns[0]),
        output.numpy(),
    )
    return output


@cache
def _loop(heads: int, size: int) -> Loop:
    width, scale = heads * size, size**-0.5

    @compiled("(f4[:, ::1], f4[::1], i8, i8, i8, i8, b1[:, :, :], i8[:, :], i8, f4[:, :, ::1])", heads, size)
    def attention(
        projected: Floats, memory: Floats, to_values: int, to_row: int, to_head: int, to_column: int,
        allowed: NDArray[np.bool_], queries: Integers, first: int, output: Floats,
    ) -> None:  # fmt: skip
        _, masks, keys = allowed.shape
        seen, weights = np.empty(keys + 1, np.int64), np.empty((keys + 1, heads), np.float32)
        for n in range(len(queries)):
            row, i, query, count = queries[n, 0], queries[n, 1], n * projected.shape[1], 0
            for j in range(keys):
                seen[count] = row * to_row + j * to_column
                count += allowed[row, min(i, masks - 1), j]
            for head in range(heads):
                if first >= 0:
                    own = row * to_row + (first + i) * to_column + head * to_head
                    store(memory, own, load(projected, query + width + head * size, size))
                    store(memory, own + to_values, load(projected, query + 2 * width + head * size, size))
                q = load(projected, query + head * size, size) * scale
                for j in range(count):
                    weights[j, head] = total(q * load(memory, seen[j] + head * to_head, size))

            top, mass = full(heads, LOWEST), full(heads, 0)  # the softmax has a head in each lane
            for j in range(count):
                top = maximum(top, load(weights, j * heads, heads))
            for j in range(count):
                weight = exp(load(weights, j * heads, heads) - top)
                store(weights, j * heads, weight)
                mass = mass + weight
            store(weights, keys * heads, full(heads, 1) / maximum(mass, 1))

            for head in range(heads):
                value = full(size, 0)
                for j in range(count):
                    value = value + load(memory, seen[j] + head * to_head + to_values, size) * weights[j, head]
                store(output, n * width + head * size, value * weights[keys, head])

    return attention
