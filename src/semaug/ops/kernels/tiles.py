"""What the attention kernels share. A tile is some positions by a head's SIZE numbers, padded to LANES."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

import triton
import triton.language as tl


def tile_size(size: int) -> int:
    """The least power of two that holds `size`, and that tensor cores take."""
    return max(16, triton.next_power_of_2(size))


@triton.jit
def load_tile(pointer, offsets, wanted, SIZE: tl.constexpr, LANES: tl.constexpr):
    lanes = tl.arange(0, LANES)[None, :]
    return tl.load(pointer + offsets[:, None] + lanes, wanted[:, None] & (lanes < SIZE), 0.0)


@triton.jit
def store_tile(pointer, offsets, wanted, tile, SIZE: tl.constexpr, LANES: tl.constexpr):
    lanes = tl.arange(0, LANES)[None, :]
    tl.store(pointer + offsets[:, None] + lanes, tile, wanted[:, None] & (lanes < SIZE))


@triton.jit
def product(left, right):
    """In the type of `right`. For float32, three products on tensor cores keep nearly all its precision."""
    return tl.dot(left.to(right.dtype), right, input_precision="tf32x3")


@triton.jit
def softmax_step(q, k, v, allowed, top, mass, total, SIZE: tl.constexpr):
    """Each query's highest score, mass and weighted sum of values, after more keys (Milakov and Gimelshein, 2018)."""
    scores = tl.where(allowed, product(q, tl.trans(k)) * SIZE**-0.5, -float("inf"))
    higher = tl.maximum(top, tl.max(scores, 1))
    p, shrink = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
    return higher, mass * shrink + tl.sum(p, 1), total * shrink[:, None] + product(p, v)
