"""Label-smoothed cross-entropy and R-Drop's term, which turn the logits into their gradient where they lie."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import linear

MOST_LANES = 8192  # of both views


@triton.jit
def _logits(row, words, TYPES: tl.constexpr):
    return tl.load(row + words, words < TYPES, -1e30).to(tl.float32)


@triton.jit
def _absorb(x, gap, real, top, mass, moment, total):
    """A row's highest logit, its sums of exp(logit - top) and of gap · exp(logit - top), and its sum of logits."""
    higher = tl.maximum(top, tl.max(x, 0))
    p, shrink = tl.exp(x - higher), tl.exp(top - higher)
    total += tl.sum(tl.where(real, x, 0.0), 0)
    return higher, mass * shrink + tl.sum(p, 0), moment * shrink + tl.sum(p * gap, 0), total


@triton.jit
def _wanted(words, target, smoothing, TYPES: tl.constexpr):
    return tl.where(words == target, 1 - smoothing, 0.0) + smoothing / TYPES


@triton.jit(do_not_specialize=["tokens"])
def _differentiate(
    logits, targets, weights, losses, nlls, smoothing, consistency, tokens,
    TYPES: tl.constexpr, LANES: tl.constexpr, PAIRED: tl.constexpr,
):  # fmt: skip
    """A program serves a token, in both views if they are PAIRED. Names that end in 2 are the second view's."""
    token = tl.program_id(0).to(tl.int64)
    row, row2 = logits + token * TYPES, logits + (token + tokens) * TYPES
    top, mass, moment, total = -1e30, 0.0, 0.0, 0.0
    top2, mass2, moment2, total2 = -1e30, 0.0, 0.0, 0.0
    for offset in range(0, TYPES, LANES):
        words = offset + tl.arange(0, LANES)
        x, gap = _logits(row, words, TYPES), 0.0
        if PAIRED:
            x2 = _logits(row2, words, TYPES)
            gap = x - x2
            top2, mass2, moment2, total2 = _absorb(x2, gap, words < TYPES, top2, mass2, moment2, total2)
        top, mass, moment, total = _absorb(x, gap, words < TYPES, top, mass, moment, total)

    target, weight, log_z = tl.load(targets + token), tl.load(weights + token), top + tl.log(mass)
    nll = log_z - tl.load(row + target).to(tl.float32)
    loss = weight * ((1 - smoothing) * nll + smoothing * (log_z - total / TYPES))
    tl.store(nlls + token, nll)
    if PAIRED:
        target2, weight2 = tl.load(targets + token + tokens), tl.load(weights + token + tokens)
        log_z2, half = top2 + tl.log(mass2), consistency / 2 * (weight + weight2)
        nll2 = log_z2 - tl.load(row2 + target2).to(tl.float32)
        loss += weight2 * ((1 - smoothing) * nll2 + smoothing * (log_z2 - total2 / TYPES))
        mean, mean2 = moment / mass, moment2 / mass2  # of the gap. Their difference is the sum of the two KLs
        loss += half * (mean - mean2)
        tl.store(nlls + token + tokens, nll2)
    tl.store(losses + token, loss)

    tl.debug_barrier()  # every thread has read the target's logit before one overwrites it
    for offset in range(0, TYPES, LANES):
        words = offset + tl.arange(0, LANES)
        x = _logits(row, words, TYPES)
        p = tl.exp(x - log_z)
        grad = weight * (p - _wanted(words, target, smoothing, TYPES))
        if PAIRED:
            x2 = _logits(row2, words, TYPES)
            p2 = tl.exp(x2 - log_z2)
            grad += half * (p * (x - x2 - mean + 1) - p2)
            grad2 = weight2 * (p2 - _wanted(words, target2, smoothing, TYPES)) + half * (p2 * (x2 - x + mean2 + 1) - p)
            tl.store(row2 + words, grad2, words < TYPES)
        tl.store(row + words, grad, words < TYPES)


@torch.library.custom_op("semaug::logit_gradients", mutates_args=())
def logit_gradients(
    states: Tensor,
    table: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    weights: Tensor,
    smoothing: float,
    consistency: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """For `states` [views, tokens, width]: the logits' gradient, each token's loss in all views, and the NLLs."""
    (views, tokens), types = targets.shape, len(table)
    logits, (losses, nlls) = linear(states.contiguous(), table, bias), _per_token(targets)
    lanes = min(MOST_LANES // views, triton.next_power_of_2(types))
    _differentiate[(tokens,)](
        *(logits, targets.contiguous(), weights.float().contiguous(), losses, nlls, smoothing, consistency, tokens),
        *(types, lanes, views == 2),
        num_warps=lanes * views // 512 or 1,  # no more threads than logits: each is overwritten by its only reader
    )
    return logits, losses, nlls


def _per_token(targets: Tensor) -> tuple[Tensor, Tensor]:
    losses = targets.new_empty(targets.shape[1], dtype=torch.float32)
    return losses, losses.new_empty(targets.shape)


@logit_gradients.register_fake
def _(states: Tensor, table: Tensor, bias: Tensor | None, targets: Tensor, *_: object) -> tuple[Tensor, Tensor, Tensor]:
    return states.new_empty(*targets.shape, len(table)), *_per_token(targets)
