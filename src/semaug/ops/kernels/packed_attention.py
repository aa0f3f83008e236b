"""Flash attention (Dao, 2023) over packed rows. A tile of positions visits only the columns of its own sentences."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from semaug.ops.kernels.tiles import load_tile, product, softmax_step, store_tile, tile_size

SCAN = tl.constexpr(256)  # segment numbers read at a time


@triton.jit
def _segments(pointer, places, end):
    return tl.load(pointer + places, places < end, 0)


@triton.jit
def _span(segments, others, length, first, TILE: tl.constexpr, ORDER: tl.constexpr):
    """The run of the other side's columns that a tile with these segments, from column `first`, can meet."""
    lowest, highest = tl.min(tl.where(segments > 0, segments, 1 << 30), 0), tl.max(segments, 0)
    start, end = length, 0
    for offset in range(0, length, SCAN):
        places = offset + tl.arange(0, SCAN)
        theirs = _segments(others, places, length)
        shared = (theirs >= lowest) & (theirs <= highest)
        start = tl.minimum(start, tl.min(tl.where(shared, places, length), 0))
        end = tl.maximum(end, tl.max(tl.where(shared, places + 1, 0), 0))
    if ORDER < 0:
        end = tl.minimum(end, first + TILE)
    if ORDER > 0:
        start = tl.maximum(start, first)
    return start, end


@triton.jit
def _meet(segments, places, other_segments, other_places, ORDER: tl.constexpr):
    meet = (segments[:, None] == other_segments[None, :]) & (segments[:, None] > 0)
    if ORDER != 0:
        meet &= (other_places[None, :] - places[:, None]) * ORDER >= 0
    return meet


@triton.jit
def _place(tiles, HEADS: tl.constexpr):
    """This program's row, tile and head."""
    program = tl.program_id(0)
    return (program // HEADS // tiles).to(tl.int64), program // HEADS % tiles, program % HEADS


@triton.jit(do_not_specialize=["queries", "keys"])
def _forward(
    query, key, value, query_segments, key_segments, output, log_masses, queries, keys,
    QUERY_STEP: tl.constexpr, KEY_STEP: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, ORDER: tl.constexpr,
    TILE: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    row, tile, head = _place(tl.cdiv(queries, TILE), HEADS)
    query += row * queries * QUERY_STEP + head * SIZE
    key += row * keys * KEY_STEP + head * SIZE
    value += row * keys * KEY_STEP + head * SIZE
    output += (row * queries * HEADS + head) * SIZE
    key_segments += row * keys

    i = tile * TILE + tl.arange(0, TILE)
    segments = _segments(query_segments + row * queries, i, queries)
    q = load_tile(query, i * QUERY_STEP, i < queries, SIZE, LANES)
    top, mass = tl.full([TILE], -1e30, tl.float32), tl.zeros([TILE], tl.float32)
    total = tl.zeros([TILE, LANES], tl.float32)
    start, end = _span(segments, key_segments, keys, tile * TILE, TILE, ORDER)
    for offset in range(start, end, TILE):
        j = offset + tl.arange(0, TILE)
        k = load_tile(key, j * KEY_STEP, j < end, SIZE, LANES)
        v = load_tile(value, j * KEY_STEP, j < end, SIZE, LANES)
        meet = _meet(segments, i, _segments(key_segments, j, end), j, ORDER)
        top, mass, total = softmax_step(q, k, v, meet, top, mass, total, SIZE)
    mass = tl.maximum(mass, 1.0)  # only padding, which meets nothing, has less
    store_tile(output, i * (HEADS * SIZE), i < queries, total / mass[:, None], SIZE, LANES)
    tl.store(log_masses + (row * HEADS + head) * queries + i, top + tl.log(mass), i < queries)


@triton.jit
def _upstream(output, output_grad, log_masses, i, end, STEP: tl.constexpr, SIZE: tl.constexpr, LANES: tl.constexpr):
    """For some queries: the output's gradient, its product with the output, and the softmax's log divisor."""
    grad = load_tile(output_grad, i * STEP, i < end, SIZE, LANES)
    mean = tl.sum(grad.to(tl.float32) * load_tile(output, i * STEP, i < end, SIZE, LANES).to(tl.float32), 1)
    return grad, mean, tl.load(log_masses + i, i < end, 0.0)


@triton.jit(do_not_specialize=["queries", "keys"])
def _backward(
    query, key, value, query_grad, key_grad, value_grad, query_segments, key_segments, output, output_grad, log_masses,
    queries, keys,
    QUERY_STEP: tl.constexpr, KEY_STEP: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, ORDER: tl.constexpr,
    TILE: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    """A program owns a tile of queries or one of keys, so nothing is added atomically, and results repeat."""
    query_tiles = tl.cdiv(queries, TILE)
    row, tile, head = _place(query_tiles + tl.cdiv(keys, TILE), HEADS)
    at_query, at_key = row * queries * QUERY_STEP + head * SIZE, row * keys * KEY_STEP + head * SIZE
    output += (row * queries * HEADS + head) * SIZE
    output_grad += (row * queries * HEADS + head) * SIZE
    log_masses += (row * HEADS + head) * queries
    query_segments += row * queries
    key_segments += row * keys
    SCALE: tl.constexpr = SIZE**-0.5

    if tile < query_tiles:
        i = tile * TILE + tl.arange(0, TILE)
        segments = _segments(query_segments, i, queries)
        q = load_tile(query + at_query, i * QUERY_STEP, i < queries, SIZE, LANES)
        grad, mean, log_mass = _upstream(output, output_grad, log_masses, i, queries, HEADS * SIZE, SIZE, LANES)
        q_grad = tl.zeros([TILE, LANES], tl.float32)
        start, end = _span(segments, key_segments, keys, tile * TILE, TILE, ORDER)
        for offset in range(start, end, TILE):
            j = offset + tl.arange(0, TILE)
            k = load_tile(key + at_key, j * KEY_STEP, j < end, SIZE, LANES)
            v = load_tile(value + at_key, j * KEY_STEP, j < end, SIZE, LANES)
            meet = _meet(segments, i, _segments(key_segments, j, end), j, ORDER)
            p = tl.exp(tl.where(meet, product(q, tl.trans(k)) * SCALE - log_mass[:, None], -float("inf")))
            q_grad += product(p * (product(grad, tl.trans(v)) - mean[:, None]), k)
        store_tile(query_grad + at_query, i * QUERY_STEP, i < queries, q_grad * SCALE, SIZE, LANES)
    else:
        first = (tile - query_tiles) * TILE
        j = first + tl.arange(0, TILE)
        segments = _segments(key_segments, j, keys)
        k = load_tile(key + at_key, j * KEY_STEP, j < keys, SIZE, LANES)
        v = load_tile(value + at_key, j * KEY_STEP, j < keys, SIZE, LANES)
        k_grad, v_grad = tl.zeros([TILE, LANES], tl.float32), tl.zeros([TILE, LANES], tl.float32)
        start, end = _span(segments, query_segments, queries, first, TILE, -ORDER)
        for offset in range(start, end, TILE):
            i = offset + tl.arange(0, TILE)
            q = load_tile(query + at_query, i * QUERY_STEP, i < end, SIZE, LANES)
            grad, mean, log_mass = _upstream(output, output_grad, log_masses, i, end, HEADS * SIZE, SIZE, LANES)
            meet = _meet(segments, j, _segments(query_segments, i, end), i, -ORDER)
            p = tl.exp(tl.where(meet, product(k, tl.trans(q)) * SCALE - log_mass[None, :], -float("inf")))
            v_grad += product(p, grad)
            k_grad += product(p * (product(v, tl.trans(grad)) - mean[None, :]), q)
        store_tile(key_grad + at_key, j * KEY_STEP, j < keys, k_grad * SCALE, SIZE, LANES)
        store_tile(value_grad + at_key, j * KEY_STEP, j < keys, v_grad, SIZE, LANES)


def _parts(projections: list[Tensor]) -> tuple[Tensor, ...]:
    """Queries, keys and values, from one projection of all three or from the queries' and that of the other two."""
    return projections[0].chunk(3, -1) if len(projections) == 1 else (projections[0], *projections[1].chunk(2, -1))


def _constants(query: Tensor, key: Tensor, heads: int, order: int) -> dict[str, int]:
    size = query.shape[2] // heads
    tile = 64 if size * query.itemsize <= 128 else 32  # what fits the registers of four warps
    shape = {"QUERY_STEP": query.stride(1), "KEY_STEP": key.stride(1), "HEADS": heads, "SIZE": size, "ORDER": order}
    return shape | {"TILE": tile, "LANES": tile_size(size), "num_warps": 4, "num_stages": 1}


def _outputs(projections: list[Tensor], _: Tensor, __: Tensor, heads: int, ___: int) -> tuple[Tensor, Tensor]:
    query = _parts(projections)[0]
    return query.new_empty(query.shape), query.new_empty(len(query), heads, query.shape[1], dtype=torch.float32)


def forward(
    projections: list[Tensor], query_segments: Tensor, key_segments: Tensor, heads: int, order: int
) -> tuple[Tensor, Tensor]:
    """The heads' weighted values side by side, and the log of each softmax's divisor. Padding gets zeros."""
    query, key, value = _parts([one.contiguous() for one in projections])
    output, log_masses = _outputs(projections, query_segments, key_segments, heads, order)
    (rows, queries), keys, constants = query.shape[:2], key.shape[1], _constants(query, key, heads, order)
    segments = query_segments.contiguous(), key_segments.contiguous()
    programs = rows * heads * triton.cdiv(queries, constants["TILE"])
    _forward[(programs,)](query, key, value, *segments, output, log_masses, queries, keys, **constants)
    return output, log_masses


def _gradients(projections: list[Tensor], *_: Any) -> list[Tensor]:
    return [one.new_empty(one.shape) for one in projections]


@torch.library.custom_op("semaug::packed_attention_backward", mutates_args=())
def _backward_op(projections: list[Tensor], given: list[Tensor], heads: int, order: int) -> list[Tensor]:
    query, key, value = _parts([one.contiguous() for one in projections])
    (rows, queries), keys, constants = query.shape[:2], key.shape[1], _constants(query, key, heads, order)
    grads, given = _gradients(projections), [one.contiguous() for one in given]
    programs = rows * heads * (triton.cdiv(queries, constants["TILE"]) + triton.cdiv(keys, constants["TILE"]))
    _backward[(programs,)](query, key, value, *_parts(grads), *given, queries, keys, **constants)
    return grads


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    projections, query_segments, key_segments, ctx.heads, ctx.order = inputs
    ctx.save_for_backward(query_segments, key_segments, *output, *projections)
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, grad: Tensor, _: None) -> tuple[list[Tensor] | None, ...]:
    query_segments, key_segments, output, log_masses, *projections = ctx.saved_tensors
    given = [query_segments, key_segments, output, grad, log_masses]
    return _backward_op(projections, given, ctx.heads, ctx.order), *[None] * 4


differentiable = torch.library.custom_op("semaug::packed_attention", forward, mutates_args=())
differentiable.register_fake(_outputs)
differentiable.register_autograd(_differentiate, setup_context=_save)
_backward_op.register_fake(_gradients)
