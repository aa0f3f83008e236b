"""The jobs that give a model of our own."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from semaug.jobs.base import Computation, Job, Outcome
from semaug.settings.objective import Objective
from semaug.settings.section import Later, Metric, Section
from semaug.settings.shapes import Shape
from semaug.settings.steps import Directions
from semaug.settings.training import Training


class Mixture(Section):
    """The synthetic pairs of a training. `data.mixture.parts` says how they are used."""

    pairs: list[Path] = Field(default=[])
    shares: list[float] | None = None  # of the visits, for each of `pairs`
    real_share: float = 1
    real: Annotated[Path | None, Later(None)] = None  # the filter that says which real pairs there are
    tag: bool = False


class Trained(Outcome):
    """How a training went."""

    updates: int
    stopped_early: bool
    kept: list[int]  # the updates whose weights were averaged
    bleu: float
    skipped: int
    parameters: int
    precision: str
    history: list[dict[str, float]]
    earlier: int  # updates behind the weights that it started from
    all_updates: float  # in each direction, from scratch on. A pretrained model counts for none
    label: str  # of its job, which a choice passes on
    patience: int | None
    weight_decay: float = 0


class Train(Computation):
    """One training, from scratch or from another model."""

    stage = "trained"
    maker = "train:train"
    made_by = ("train_reverse", "train_start", "train_system")

    prepared: Path
    weights: tuple[float, ...]  # of the training corpora
    init: Shape | Path
    phase: int  # how many trainings lie behind `init`, so that each has its own order of data and its own dropout
    directions: Directions
    data: Mixture
    ending: Annotated[float, Later(0)] = 0  # the last share of the updates, which are forward on real pairs alone
    most_epochs: Annotated[float | None, Later(None)] = None
    objective: Objective
    training: Training
    dropout: float | None  # in place of that of `init`
    seed: int

    @property
    def rule(self) -> str:
        return f"train_{'system' if self.phase else 'reverse' if self.directions == 'reverse' else 'start'}"

    @property
    def stem(self) -> str:
        traits = {"both": self.directions == "both", "synthetic": self.data.pairs, "scn": self.objective.scn}
        return "-".join([self.rule.removeprefix("train_"), *filter(traits.get, traits), f"seed{self.seed}"])


class Choose(Job):
    """The best of several models on validation data."""

    stage = "chosen"
    maker = "choose:choose"
    made_by = ("choose_model",)

    models: list[Path]
    validated: list[Path]
    metric: Metric

    @property
    def stem(self) -> str:
        return f"best-of-{len(self.models)}"
