"""The jobs that filter pairs, and that list what cleaning dropped."""

from pathlib import Path

from pydantic import Field

from semaug.jobs.base import Computation, Outcome
from semaug.jobs.prepare import WholeReading
from semaug.settings.steps import Fault
from semaug.text.dropped import Dropped


class Cleaned(Outcome):
    """What was dropped of a corpus."""

    read: int
    kept: int
    dropped: dict[str, int]  # by cause
    examples: list[Dropped] = Field(default=[])
    undecided: bool = False  # the models were too weak to find misaligned pairs
    suspected: dict[str, float] = Field(default={})  # the share of kept pairs that each rule that is off would drop


class Filter(Computation):
    """Those of some pairs that pass the tests: a `Selection` of the real pairs, or synthetic `Pairs`."""

    stage = "filtered"
    maker = "filter:filter_pairs"
    made_by = ("filter_pairs",)

    prepared: Path
    pairs: Path | None  # None is all the real pairs
    real: bool
    drop: list[Fault]
    judges: list[list[Path]]  # the models that read each side
    keep: float | None  # the share with the best adequacy, in place of a threshold

    @property
    def stem(self) -> str:
        return "real" if self.real else "synthetic"


class Listing(WholeReading):
    """The table of the training pairs that were dropped. It is a job of its own, so that it changes no corpus."""

    stage = "listed"
    maker = "listing:listing"
    made_by = ("list_dropped",)

    prepared: Path
    aligned: Path | None  # the filter of `clean.misaligned`
