"""The tables of how systems fare with text as people write it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from semaug.jobs.generate import Generated
from semaug.reporting.entries import Entry
from semaug.store.records import results
from semaug.text.tally import MEANINGS

FIGURES = ("bleu", "plain", "kept", "carried")


def forms(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Each system on each test set in each form, as the mean over its seeds."""
    return [
        {"test_set": test, "system": entry.name, "form": seeds[0]["form"]}
        | {key: fmean(values) if None not in (values := [one[key] for one in seeds]) else None for key in FIGURES}
        for entry in entries
        for test in entry.first.evaluated
        for seeds in zip(*(found["robustness"] for found in entry.results(test)), strict=True)
    ]


def tallies(entries: Sequence[Entry], synthetic: Mapping[str, Path]) -> list[dict[str, Any]]:
    """What was counted in each synthetic corpus, and in each system's first translation of each test set."""
    found = {f"{one.name} on {test}": one.results(test)[0]["tally"] for one in entries for test in one.first.evaluated}
    found |= {name: results(path, Generated).tally for name, path in synthetic.items()}
    return [{"text": name} | {kind: tally.get(kind, 0) for kind in MEANINGS} for name, tally in found.items()]
