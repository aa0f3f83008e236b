"""The jobs that study latent variation in the translation."""

from pathlib import Path

from pydantic import Field

from semaug.experiment.datasets import Dataset
from semaug.experiment.jobs.base import Computation
from semaug.experiment.settings import Search, Section

DRAWS = 64  # from the posterior of each sentence


class Vary(Computation):
    stage = "varied"
    maker = "variation:vary"
    model: Path
    test: Dataset
    variants: int
    hbar: list[float]
    search: Search


class Diagnose(Computation):
    stage = "diagnosed"
    maker = "variation:diagnose"
    prepared: Path
    model: Path


class Variation(Section):
    """Their artefacts, by the title of a run."""

    varied: dict[str, dict[str, Path]] = Field(default={})  # and by test set
    diagnosed: dict[str, Path] = Field(default={})

    @property
    def artefacts(self) -> list[Path]:
        return [*(path for sets in self.varied.values() for path in sets.values()), *self.diagnosed.values()]
