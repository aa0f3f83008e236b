"""The jobs that write the tables and pages. Their makers are scripts of the workflow."""

from pathlib import Path

from pydantic import Field

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Job
from semaug.settings.decoding import Method, Search
from semaug.settings.objective import Objective
from semaug.settings.section import Metric, Section


class Sweep(Job):
    """The page and the tables of the measured ways to sample."""

    stage = "sweep"
    made_by = ("write_sweep",)
    version = 5
    shareable = False
    name: str
    measured: list[Path]
    used: Method  # the config's own way to sample
    auto: list[Path]  # the measurements that choose its ħ, if that is `auto`


class Run(Section):
    """One trained system, as the report lists it. Runs that differ only in their seed make one `entry`."""

    system: str
    entry: str
    title: str  # its name among all runs
    recipe: str  # its steps, and its changes to the experiment's settings
    family: str  # the same for systems that differ only in ħ, N, the method of synthesis or the weights of Eq. 2
    seed: int
    model: Path
    start: Path | None  # what its last training went on from
    objective: Objective  # of that training
    both_directions: bool  # were learnt on the way
    real_share: float | None  # if it has learnt from monolingual text
    synthetic: Path | None  # the corpus that gives its ħ and N
    made_from: list[Path]  # all that was computed to train it, preparing left out
    unaided: dict[str, Path]  # the validations of its models that have seen no synthetic pair, by step
    search: Search
    validated: Path
    evaluated: dict[str, Path]
    varied: dict[str, Path]  # by test set, if some system has latents
    diagnosed: Path | None
    scored: dict[str, dict[str, Path]] = Field(default={})  # by metric, and by the name of a validation or evaluation

    def holder(self, test: str | None, metric: str) -> Path:
        """The artefact that has a metric's score on a test set, or on validation data."""
        artefact = self.validated if test is None else self.evaluated[test]
        return self.scored.get(metric, {}).get(artefact.name, artefact)


class Report(Job):
    """The report, the verdict and the tables of systems."""

    stage = "report"
    made_by = ("write_report",)
    version = 7
    shareable = False
    name: str
    settings: str
    metrics: list[Metric]
    prepared: Path
    tests: dict[str, Dataset]
    mono: list[Path]
    adopted: list[Path]
    cleaning: dict[str, Path]  # the artefacts with a table of dropped pairs, by its name in the view
    trainings: dict[str, Path]  # the trainings that are no system's last, by title
    measured: list[Path]
    synthetic: dict[str, Path]
    runs: list[Run]
    reference: str | None  # the entry against which the others are measured
    back_translation: str | None  # and that for monolingual text
    equal_cost: str | None  # and the baseline that has trained as long as the recipe
    untuned: list[dict[str, Path]]  # the reference's starting points, scored by the first metric
