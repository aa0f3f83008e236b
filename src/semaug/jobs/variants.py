"""The jobs that study latent variation in the translation."""

from pathlib import Path

from pydantic import Field

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation
from semaug.settings.decoding import Search
from semaug.settings.section import Section

DRAWS = 64  # from the posterior of each sentence


class Vary(Computation):
    stage = "varied"
    maker = "variants:vary"
    model: Path
    test: Dataset
    variants: int
    hbar: list[float]
    search: Search


class Diagnose(Computation):
    stage = "diagnosed"
    maker = "variants:diagnose"
    prepared: Path
    model: Path


class Variation(Section):
    """Their artefacts, by the title of a run."""

    varied: dict[str, dict[str, Path]] = Field(default={})  # and by test set
    diagnosed: dict[str, Path] = Field(default={})

    @property
    def artefacts(self) -> list[Path]:
        return [*(path for sets in self.varied.values() for path in sets.values()), *self.diagnosed.values()]
