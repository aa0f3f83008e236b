"""Attention for the few queries of a decoding step. A program serves one head of one sentence."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

import triton
import triton.language as tl
from torch import Tensor, uint8

from semaug.ops.kernels.tiles import load_tile, softmax_step, store_tile, tile_size

QUERIES = tl.constexpr(16)  # of a tile: the fewest that tensor cores take
KEYS = tl.constexpr(32)
VARYING = ["queries", "keys", "to_values", "to_row", "to_head", "to_column", "to_mask", "to_query_mask"]


@triton.jit(do_not_specialize=VARYING)
def _attend(
    projected, memory, mask, columns, output, queries, keys,
    to_values, to_row, to_head, to_column,  # the memory's strides, in heads, so that their alignment is known
    to_mask, to_query_mask,
    HEADS: tl.constexpr, SIZE: tl.constexpr, LANES: tl.constexpr, CACHED: tl.constexpr,
):  # fmt: skip
    WIDTH: tl.constexpr = HEADS * SIZE
    row, head = (tl.program_id(0) // HEADS).to(tl.int64), (tl.program_id(0) % HEADS).to(tl.int64)
    key = memory + (row * to_row + head * to_head) * SIZE
    value = key + to_values.to(tl.int64) * SIZE
    i = tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    real, at = i < queries, (row * queries + i) * WIDTH
    mask += row * to_mask + i[:, None] * to_query_mask

    if CACHED:  # a query starts from its own key, so that no program reads what this launch writes
        projected += head * SIZE
        q = load_tile(projected, 3 * at, real, SIZE, LANES)
        own_key = load_tile(projected + WIDTH, 3 * at, real, SIZE, LANES)
        own_value = load_tile(projected + 2 * WIDTH, 3 * at, real, SIZE, LANES)
        end = tl.load(columns).to(tl.int32)
        written = (end + i).to(tl.int64) * to_column * SIZE
        store_tile(key, written, real, own_key, SIZE, LANES)
        store_tile(value, written, real, own_value, SIZE, LANES)
        top = tl.sum(q.to(tl.float32) * own_key.to(tl.float32), 1) * SIZE**-0.5
        mass, total = tl.full([QUERIES], 1.0, tl.float32), own_value.to(tl.float32)
    else:
        q, end = load_tile(projected + head * SIZE, at, real, SIZE, LANES), keys
        top, mass = tl.full([QUERIES], -1e30, tl.float32), tl.zeros([QUERIES], tl.float32)
        total = tl.zeros([QUERIES, LANES], tl.float32)

    for offset in range(0, end, KEYS):
        j = offset + tl.arange(0, KEYS)
        allowed = tl.load(mask + j[None, :], real[:, None] & (j < end)[None, :], 0).to(tl.int32)
        needed = tl.max(allowed, 0) > 0  # not padding, nor a hypothesis that beam search has dropped
        places = j.to(tl.int64) * to_column * SIZE
        k, v = load_tile(key, places, needed, SIZE, LANES), load_tile(value, places, needed, SIZE, LANES)
        top, mass, total = softmax_step(q, k, v, allowed > 0, top, mass, total, SIZE)
    store_tile(output + head * SIZE, at, real, total / tl.maximum(mass, 1.0)[:, None], SIZE, LANES)


def attend(projected: Tensor, memory: Tensor, allowed: Tensor, columns: Tensor | None) -> Tensor:
    """The heads' weighted values, side by side. `memory` [2, rows, heads, keys, size] may have its axes in any order.

    With `columns`, `projected` holds keys and values too, which are written there. Each query then sees its own
    column, and what is `allowed` [rows, 1, queries, keys] before the first of them. Later columns are not read.
    """
    (_, rows, heads, keys, size), queries = memory.shape, projected.shape[1]
    mask = allowed.expand(rows, 1, queries, keys).view(uint8)
    output, lanes = projected.new_empty(rows, queries, heads * size), tile_size(size)
    strides = *(stride // size for stride in memory.stride()[:4]), mask.stride(0), mask.stride(2)
    _attend[(rows * heads, triton.cdiv(queries, QUERIES.value))](
        *(projected.contiguous(), memory, mask, columns, output, queries, keys, *strides),
        *(heads, size, lanes, columns is not None),
        num_warps=triton.cdiv(lanes * projected.itemsize, 128),
        num_stages=1,
    )
    return output
