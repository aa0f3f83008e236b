"""The entropy gate of controllable sampling, which chooses each next word."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from semaug.ops.kernels.trust import Normal, Results, trusted, trusted_loop
from semaug.ops.linear import ALIGNMENT
from semaug.ops.logits import Logits, dense, values

BELOW_ONE = 1 - 2**-24


class Choice(NamedTuple):
    token: Tensor
    log_probability: Tensor
    entropy: Tensor


def choose(logits: Logits, uniform: Tensor, hbar: float, min_p: float = 0) -> Choice:
    """Eq. 12 and 13: draw where the entropy reaches ħ, and elsewhere take the most probable word.

    A draw leaves out the words under `min_p`, but never the best. The entropy is that of all words.

    The draw inverts the distribution function at `uniform`. Both it and the maximum are found first among
    blocks of words and then within one block, so nothing is scanned or sorted across the vocabulary.
    """
    if trusted_loop(_gate_loop, values(logits)):
        return _by_loop(logits, uniform, hbar, min_p)
    logits = dense(logits)
    kernel = trusted(_entropy_gate, logits.device, logits.dtype, logits.shape[-1], min_p > 0)
    return (_by_kernel if kernel else _by_torch)(logits, uniform, hbar, min_p)


def _by_loop(logits: Logits, uniform: Tensor, hbar: float, min_p: float) -> Choice:
    from semaug.ops.loops import logits as loops

    return Choice(*loops.choose(logits, uniform, hbar, min_p))


def _by_kernel(logits: Tensor, uniform: Tensor, hbar: float, min_p: float) -> Choice:
    from semaug.ops.kernels import logits as kernel

    return Choice(*kernel.choose(logits, uniform, hbar, min_p))


def _by_torch(logits: Tensor, uniform: Tensor, hbar: float, min_p: float) -> Choice:
    logits = logits.float()
    p = logits.softmax(-1)
    blocks = p.unflatten(-1, (-1, ALIGNMENT))
    highest, best_block = blocks.amax(-1).max(-1)
    # log p = logits - log Z, and the most probable word gives log Z without a second pass of exponentials.
    log_z = _block(logits.unflatten(-1, (-1, ALIGNMENT)), best_block).amax(-1) - highest.log()
    entropy = (log_z - (p[..., None, :] @ logits[..., None, :].mT)[..., 0, 0]).clamp(min=0)
    drawn = entropy >= hbar

    if min_p:
        blocks = blocks * (blocks >= highest.clamp(max=min_p)[..., None, None])
    drawn_block, remainder = _invert(blocks.sum(-1), uniform)
    block = torch.where(drawn, drawn_block, best_block)
    inside = _block(blocks, block)
    word = torch.where(drawn, _invert(inside, remainder)[0], inside.argmax(-1))
    log_probability = inside.gather(-1, word[..., None]).squeeze(-1).log()
    return Choice(block * ALIGNMENT + word, log_probability, entropy)


def _block(blocks: Tensor, index: Tensor) -> Tensor:
    return blocks.gather(-2, index[..., None, None].expand(*index.shape, 1, ALIGNMENT)).squeeze(-2)


def _invert(masses: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """The index whose share of the total covers `uniform`, and how far into that share it lies."""
    cumulative = masses.cumsum(-1) * (masses > 0)  # rounding can never select an index without mass
    point = uniform[..., None] * cumulative.amax(-1, keepdim=True)
    index = (cumulative > point).byte().argmax(-1, keepdim=True)
    remainder = 1 - (cumulative.gather(-1, index) - point) / masses.gather(-1, index)
    return index.squeeze(-1), remainder.squeeze(-1).clamp(0, BELOW_ONE)


def _gate_loop(normal: Normal) -> Results:
    return _entropy_gate(normal, 5 * ALIGNMENT, with_min_p=True, looped=True)


def _entropy_gate(normal: Normal, types: int, with_min_p: bool, looped: bool = False) -> Results:
    """The trial: draws, from logits that a group shares too, and the best words. Few words hold most of the mass."""
    logits, uniform = normal(2, 3, types) * 5, normal(2, 3).float().sigmoid()
    cases = (logits, 0.0), (logits[:, :1].expand_as(logits), 0.0), (logits, math.inf)
    ours, reference = (
        [one for case, hbar in cases for one in form(case, uniform, hbar, 0.1 * with_min_p)]
        for form in (_by_loop if looped else _by_kernel, _by_torch)
    )
    return ours, reference
