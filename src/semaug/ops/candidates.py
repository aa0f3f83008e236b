"""The candidates of a step of beam search."""

import torch
from torch import Tensor

from semaug.ops.linear import ALIGNMENT


def best_extensions(logits: Tensor, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The log-probabilities, parents and words [sentences, count] of the best extensions of `live`.

    They lie in the `count` blocks of words with the best maxima, so only those are sorted.
    """
    log_probabilities = logits.log_softmax(-1, dtype=torch.float32).unflatten(-1, (-1, ALIGNMENT))
    maxima = (log_probabilities.amax(-1) + live[..., None]).flatten(1)
    blocks = maxima.topk(min(count, maxima.shape[1])).indices
    per_parent = log_probabilities.shape[2]
    inside = log_probabilities.flatten(1, 2).gather(1, blocks[..., None].expand(-1, -1, ALIGNMENT))
    totals, places = (inside + live.gather(1, blocks // per_parent)[..., None]).flatten(1).topk(count)
    blocks = blocks.gather(1, places // ALIGNMENT)
    return totals, blocks // per_parent, blocks % per_parent * ALIGNMENT + places % ALIGNMENT
