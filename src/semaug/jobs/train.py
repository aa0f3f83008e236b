"""The jobs that train a network."""

from pathlib import Path
from typing import Annotated

from semaug.jobs.base import Computation
from semaug.settings.section import Later, Section
from semaug.settings.shapes import Shape
from semaug.settings.systems import SystemObjective
from semaug.settings.training import Training as Schedule


class Training(Computation):
    prepared: Path
    weights: Annotated[tuple[float, ...], Later(())] = ()  # of the training corpora
    schedule: Schedule
    seed: int


class Start(Training):
    stage = "start"
    maker = "train:from_scratch"
    shape: Shape
    both: Annotated[bool, Later(False)] = False  # it learns both directions, and serves as reverse model too


class Reverse(Start):
    stage = "reverse"


class MonoUse(Section):
    targets: Path
    synthetic: Path
    real_share: float


class Finetune(Training):
    stage = "systems"
    maker = "train:finetune"
    start: Path
    synthetic: Path | None
    objective: SystemObjective
    mono: Annotated[MonoUse | None, Later(None)] = None
