"""The counts of what was done to text on its way through a model, and of what went amiss."""

from collections.abc import Mapping

AMISS = {
    "cut": "sentences longer than any in training, translated in parts",
    "capped": "outputs that reached their length limit",
    "guessed": "spans that the model did not place, put where they stood in the source",
    "lost": "small numbers that did not come through as digits",
}
MEANINGS = {
    "split": "lines with several sentences",
    "copied": "lines copied, since they have no word that the model can read",
    "folded": "sentences whose typography was folded",
    "spans": "spans to carry within sentences",
    **AMISS,
}


def told(tally: Mapping[str, int], kinds: Mapping[str, str] = MEANINGS) -> list[str]:
    return [f"{meaning}: {tally[kind]:,}" for kind, meaning in kinds.items() if tally.get(kind)]
