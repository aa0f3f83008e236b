"""The jobs that write the tables and pages."""

from pathlib import Path

from semaug.jobs.base import Job
from semaug.jobs.variants import Variation
from semaug.settings.section import Metric, Section


class Sweep(Job):
    stage = "sweep"
    maker = "report:write_sweep"
    version = 3
    shareable = False
    name: str
    measured: list[Path]


class Run(Section):
    """One trained system, as the report lists it. Runs that differ only in their seed have one `row`."""

    system: str
    row: str
    title: str  # its name among all runs
    changes: str  # to the experiment's settings
    family: str  # the same for systems that differ only in ħ, N, the method of synthesis or the weights of Eq. 2
    seed: int
    model: Path
    start: Path
    synthetic: Path | None  # the corpus that gives its ħ and N
    made_from: list[Path]  # all that was computed to train it, preparing left out
    validated: Path
    evaluated: dict[str, Path]


class Report(Job):
    stage = "report"
    maker = "report:write_report"
    version = 3
    shareable = False
    name: str
    settings: str
    metrics: list[Metric]
    prepared: Path
    mono: list[Path]
    scratch: dict[str, Path]  # the reverse models and starting points, by title
    measured: list[Path]
    synthetic: dict[str, Path]
    runs: list[Run]
    reference: str | None  # the row against which the others are measured
    untuned: list[dict[str, Path]]  # its starting points, evaluated
    variation: Variation
