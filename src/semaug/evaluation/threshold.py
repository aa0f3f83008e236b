"""The rule by which `hbar: auto` chooses."""

import math
from collections.abc import Sequence

from semaug.jobs.generate import Measured

# On the paper's Table 5, any share from 74% to 84% picks its ħ of 2.5 in all three tasks.
KEPT_QUALITY = 0.8


def choose_hbar(measured: Sequence[Measured]) -> float:
    """The lowest ħ, and so the most varied samples, that keeps KEPT_QUALITY of beam search's BLEU."""
    floor = KEPT_QUALITY * next(one.bleu for one in measured if one.method.hbar is None)
    return min(
        (one.method.hbar for one in measured if one.method.hbar is not None and one.bleu >= floor), default=math.inf
    )
