"""The entropy gate of controllable sampling, which chooses each next word."""

from typing import NamedTuple

import torch
from torch import Tensor

from semaug.ops.linear import ALIGNMENT

BELOW_ONE = 1 - 2**-24


class Choice(NamedTuple):
    token: Tensor
    log_probability: Tensor
    entropy: Tensor


def choose(logits: Tensor, uniform: Tensor, hbar: float, min_p: float = 0) -> Choice:
    """Eq. 12 and 13: draw where the entropy reaches ħ, and elsewhere take the most probable word.

    A draw leaves out the words under `min_p`, but never the best. The entropy is that of all words.

    The draw inverts the distribution function at `uniform`. Both it and the maximum are found first among
    blocks of words and then within one block, so nothing is scanned or sorted across the vocabulary.
    """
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
