"""The rule by which `hbar: auto` chooses."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

# On the paper's Table 5, any share from 74% to 84% picks its ħ of 2.5 in all three tasks.
KEPT_QUALITY = 0.8


def choose_hbar(measured: Sequence[Mapping[str, Any]]) -> float:
    """The lowest ħ, and so the most varied samples, that keeps KEPT_QUALITY of beam search's BLEU."""
    bleus = {
        (made["settings"]["method"], float(made["settings"]["sampling"]["hbar"])): made["results"]["bleu"]
        for made in measured
    }
    floor = KEPT_QUALITY * bleus.pop(("beam", math.inf))
    return min((hbar for (_, hbar), bleu in bleus.items() if bleu >= floor), default=math.inf)
