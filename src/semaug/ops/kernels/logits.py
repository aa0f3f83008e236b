"""One pass over the logits, which sums up each block of words, and what the gate and beam search make of the sums."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from semaug.ops.linear import ALIGNMENT

WORDS = tl.constexpr(ALIGNMENT)  # of a block
BLOCKS = tl.constexpr(64)  # of a tile


@triton.jit
def _words(logits, blocks, wanted):
    places = blocks[:, None] * WORDS + tl.arange(0, WORDS)[None, :]
    return tl.load(logits + places, wanted[:, None], -1e30).to(tl.float32)


@triton.jit(do_not_specialize=["count"])
def _summarise(logits, maxima, masses, moments, count):
    """Each block's highest logit and, with that taken off, the sums of exp(logit) and of logit · exp(logit)."""
    blocks = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)
    real = blocks < count
    x = _words(logits, blocks, real)
    top = tl.max(x, 1)
    x -= top[:, None]
    p = tl.exp(x)
    tl.store(maxima + blocks, top, real)
    tl.store(masses + blocks, tl.sum(p, 1), real)
    tl.store(moments + blocks, tl.sum(p * x, 1), real)


@triton.jit
def _row(maxima, masses, first, COUNT: tl.constexpr, LANES: tl.constexpr):
    """A row's highest logit and, with that taken off, its blocks' maxima and masses."""
    blocks = tl.arange(0, LANES)
    highest = tl.load(maxima + first + blocks, blocks < COUNT, -1e30)
    top = tl.max(highest, 0)
    return top, highest - top, tl.load(masses + first + blocks, blocks < COUNT, 0.0) * tl.exp(highest - top)


@triton.jit
def _invert(masses, uniform, LANES: tl.constexpr):
    """The index whose share of the total covers `uniform`, and how far into that share it lies."""
    places, cumulative = tl.arange(0, LANES), tl.cumsum(masses, 0)
    point = uniform * tl.max(cumulative, 0)
    last = tl.max(tl.where(masses > 0, places, 0), 0)  # rounding can never select an index without mass
    index = tl.min(tl.where((cumulative > point) & (masses > 0), places, last), 0)
    beyond = tl.sum(tl.where(places == index, cumulative - point, 0.0), 0)
    return index, 1 - beyond / tl.sum(tl.where(places == index, masses, 0.0), 0)


@triton.jit(do_not_specialize=["sharing"])
def _choose(
    logits, maxima, masses, moments, kept, uniforms, tokens, log_probabilities, entropies, hbar, log_min_p, sharing,
    COUNT: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    row, blocks = tl.program_id(0).to(tl.int64), tl.arange(0, LANES)
    first = row // sharing * COUNT
    logits += first * WORDS
    top, highest, mass = _row(maxima, masses, first, COUNT, LANES)
    z = tl.sum(mass, 0)
    moment = tl.load(moments + first + blocks, blocks < COUNT, 0.0) * tl.exp(highest) + mass * highest
    entropy = tl.maximum(tl.log(z) - tl.sum(moment, 0) / z, 0.0)
    floor = tl.minimum(log_min_p + tl.log(z), 0.0)

    block, rest = tl.min(tl.where(highest == 0, blocks, COUNT - 1), 0), 0.0
    if entropy >= hbar:
        if kept is not None:  # only blocks with a word above the floor are read again
            for offset in range(0, COUNT, BLOCKS):
                some = offset + tl.arange(0, BLOCKS)
                above = tl.load(maxima + first + some, some < COUNT, -float("inf")) - top >= floor
                words = _words(logits, some, above) - top
                sums = tl.sum(tl.where(words >= floor, tl.exp(words), 0.0), 1)
                tl.store(kept + row * COUNT + some, sums, some < COUNT)
            tl.debug_barrier()
            mass = tl.load(kept + row * COUNT + blocks, blocks < COUNT, 0.0)
        block, rest = _invert(mass, tl.load(uniforms + row), LANES)

    places = tl.arange(0, WORDS)
    x = tl.load(logits + block * WORDS + places).to(tl.float32) - top
    word = tl.min(tl.where(x == 0, places, WORDS - 1), 0)
    if entropy >= hbar:
        word, rest = _invert(tl.where(x >= floor, tl.exp(x), 0.0), rest, WORDS)
    tl.store(tokens + row, block * WORDS + word)
    tl.store(log_probabilities + row, tl.sum(tl.where(places == word, x, 0.0), 0) - tl.log(z))
    tl.store(entropies + row, entropy)


@triton.jit(do_not_specialize=["sharing"])
def _extend(maxima, masses, live, totals, offsets, sharing, COUNT: tl.constexpr, LANES: tl.constexpr):
    row, blocks = tl.program_id(0).to(tl.int64), tl.arange(0, LANES)
    top, highest, mass = _row(maxima, masses, row // sharing * COUNT, COUNT, LANES)
    best = tl.load(live + row) - tl.log(tl.sum(mass, 0))
    tl.store(totals + row * COUNT + blocks, best + highest, blocks < COUNT)
    tl.store(offsets + row, best - top)


def _summary(logits: Tensor) -> tuple[Tensor, list[Tensor], dict[str, int]]:
    """The distinct rows of `logits`, their blocks' three sums, and the arguments of a kernel that reads a row's."""
    sharing = logits.shape[-2] if logits.ndim > 1 and not logits.stride(-2) else 1
    distinct = (logits[..., 0, :] if sharing > 1 else logits).contiguous()
    blocks, count = distinct.numel() // ALIGNMENT, logits.shape[-1] // ALIGNMENT
    sums = [logits.new_empty(blocks, dtype=torch.float32) for _ in range(3)]
    _summarise[(triton.cdiv(blocks, BLOCKS.value),)](distinct, *sums, blocks)
    lanes = triton.next_power_of_2(count)
    return distinct, sums, {"sharing": sharing, "COUNT": count, "LANES": lanes, "num_warps": min(16, lanes // 512 or 1)}


def choose(logits: Tensor, uniform: Tensor, hbar: float, min_p: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's word, its log-probability, and the entropy."""
    (distinct, sums, arguments), shape = _summary(logits), logits.shape[:-1]
    results = uniform.new_empty(shape, dtype=torch.long), sums[0].new_empty(shape), sums[0].new_empty(shape)
    kept, log_min_p = None, -math.inf
    if min_p:
        kept, log_min_p = sums[0].new_empty(*shape, arguments["COUNT"]), math.log(min_p)
        arguments["num_warps"] = max(4, arguments["num_warps"])
    uniforms = uniform.float().expand(shape).contiguous()
    _choose[(shape.numel(),)](distinct, *sums, kept, uniforms, *results, float(hbar), log_min_p, **arguments)
    return results


def block_totals(logits: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probability of the best extension in each block, and what turns a row's logits into such totals."""
    _, (maxima, masses, _), arguments = _summary(logits)
    totals, offsets = maxima.new_empty(*live.shape, arguments["COUNT"]), maxima.new_empty(live.shape)
    _extend[(live.numel(),)](maxima, masses, live.contiguous(), totals, offsets, **arguments)
    return totals, offsets
