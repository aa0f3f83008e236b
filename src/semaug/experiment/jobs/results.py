"""The jobs that score systems and report on them."""

from pathlib import Path

from semaug.experiment.datasets import Dataset
from semaug.experiment.jobs.base import Computation, Job
from semaug.experiment.settings import Search, Section


class Evaluate(Computation):
    stage = "evaluated"
    maker = "evaluate:evaluate"
    model: Path
    test: Dataset
    search: Search


class Sweep(Job):
    stage = "sweep"
    maker = "report:write_sweep"
    shareable = False
    name: str
    measured: list[Path]


class Run(Section):
    """One trained system, as the report lists it."""

    system: str
    title: str  # its name among all runs
    hbar: float | None
    samples: int | None
    seed: int
    model: Path
    evaluated: dict[str, Path]


class Report(Job):
    stage = "report"
    maker = "report:write_report"
    shareable = False
    name: str
    settings: str
    prepared: Path
    reverse: Path
    starts: list[Path]
    measured: list[Path]
    synthetic: list[Path]
    runs: list[Run]
