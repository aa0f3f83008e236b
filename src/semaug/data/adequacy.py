"""Adequacy: telling misaligned pairs from their cross-entropies in both directions.

Dual cross-entropy alone (Junczys-Dowmunt, 2018) is as high for a hard sentence as for a misaligned one. So it is
divided by that of decoys, in which the same sentence follows the other side of a random pair. This ratio is near 1
if the sides tell nothing of each other, and near 0 if each gives the other away.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

DECOYS = 2  # for each pair and direction
# Two marks on the way from the corpus's median ratio to 1. Hardly a sound pair lies beyond the second.
DOUBTFUL, BLATANT = 0.5, 0.7
SPREADS = 2.5  # standard deviations above the median, where the second lies at the least
REACH = 2.5  # pairs that go for each blatant one, since a model half learns the misaligned pairs that it trains on


def ratios(entropies: Floats) -> Floats:
    """[pairs, 2]: each pair's ratio, and the ratio of its two decoys, from nats a token [1 + DECOYS, pairs]."""
    own, first, second = entropies.clip(min=1e-6)
    return np.stack([2 * own / (first + second), first / second], 1).astype(np.float32)


def threshold(scores: Floats) -> float | None:
    """The highest ratio of a pair that stays, from `ratios`. None if the models cannot tell pairs from decoys.

    It follows the number of blatant pairs, so a clean corpus loses almost nothing.
    """
    own, chance = scores.T
    (low, median), (least, even) = np.percentile(own, [16, 50]), np.percentile(chance, [16, 50])
    blatant = median + max(BLATANT * (1 - median), SPREADS * min(median - low, even - least))
    if blatant >= 1:
        return None
    share = min(0.5, REACH * float(np.mean(own > blatant)))
    return float(max(np.quantile(own, 1 - share), median + DOUBTFUL * (1 - median)))
