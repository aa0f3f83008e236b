"""The candidates of a step of beam search."""

import torch
from torch import Tensor

from semaug.ops.kernels.trust import Normal, Results, trusted, trusted_loop
from semaug.ops.linear import ALIGNMENT
from semaug.ops.logits import Logits, dense, values


def best_extensions(logits: Logits, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The log-probabilities, parents and words [sentences, count] of the best extensions of `live`."""
    if trusted_loop(_candidates_loop, values(logits)):
        return _by_loop(logits, live, count)
    return _by_blocks(dense(logits), live, count)


def _by_loop(logits: Logits, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    from semaug.ops.loops import logits as loops

    return loops.best_extensions(logits, live, count)


def _by_blocks(logits: Tensor, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """They lie in the `count` blocks of words with the best maxima, so only those are sorted."""
    kernel = trusted(_beam_candidates, logits.device, logits.dtype, logits.shape[-1])
    scores, maxima, offsets = (_by_kernel if kernel else _by_torch)(logits, live)
    per_parent, maxima = maxima.shape[2], maxima.flatten(1)
    blocks = maxima.topk(min(count, maxima.shape[1])).indices
    inside = scores.reshape(len(live), -1, ALIGNMENT).gather(1, blocks[..., None].expand(-1, -1, ALIGNMENT))
    totals, places = (inside + offsets.gather(1, blocks // per_parent)[..., None]).flatten(1).topk(count)
    blocks = blocks.gather(1, places // ALIGNMENT)
    return totals, blocks // per_parent, blocks % per_parent * ALIGNMENT + places % ALIGNMENT


def _by_torch(logits: Tensor, live: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The words' scores, each block's best total, and what a parent adds to a score to make it a total."""
    log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
    return log_probabilities, log_probabilities.unflatten(-1, (-1, ALIGNMENT)).amax(-1) + live[..., None], live


def _by_kernel(logits: Tensor, live: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    from semaug.ops.kernels.logits import block_totals

    return logits, *block_totals(logits, live)


def _candidates_loop(normal: Normal) -> Results:
    """The loop's trial."""
    arguments = normal(2, 3, 5 * ALIGNMENT) * 4, normal(2, 3), 6
    return _by_loop(*arguments), _by_blocks(*arguments)


def _beam_candidates(normal: Normal, types: int) -> Results:
    """The kernel's trial, on logits of each hypothesis and on logits that a group shares."""
    logits, live = normal(2, 3, types) * 4, normal(2, 3).float()
    cases = logits, logits[:, :1].expand_as(logits)
    ours, reference = (
        [
            one
            for scores, maxima, offsets in (form(case, live) for case in cases)
            for one in (maxima, scores + offsets[..., None])
        ]
        for form in (_by_kernel, _by_torch)
    )
    return ours, reference
