"""The settings of sampling and of beam search."""

from typing import Annotated

from pydantic import Field

from semaug.settings.section import Auto, Hbar, Later, Samples, Section, Seed
from semaug.text.languages import as_recorded

HBAR = 2.5  # the paper's
BLOCK = 16_384  # lines that are sorted and batched together

Width = Annotated[int, Field(ge=1, le=256)]
MinP = Annotated[float, Field(ge=0, le=1)]  # a drawn word is at least this probable, or the best
Threshold = Annotated[Hbar | None, Auto]


class Sample(Section):
    """Controllable sampling of N translations for each line."""

    hbar: Threshold = HBAR
    samples: Samples = 3
    seed: Seed = 1
    min_p: Annotated[MinP, Later(0.0)] = 0.0

    @property
    def name(self) -> str:
        return "multinomial sampling" if self.hbar == 0 else "controllable sampling"

    @property
    def label(self) -> str:
        return (
            f"hbar{'auto' if self.hbar is None else f'{self.hbar:g}'}-samples{self.samples}"
            + f"-min_p{self.min_p:g}" * bool(self.min_p)
        )


class Search(Section):
    """Beam search, as a config sets it."""

    beam: Width
    length_penalty: float = Field(ge=0, le=10)

    @staticmethod
    def defaults(source: str) -> dict[str, float]:
        """The paper's settings for this source language."""
        return {"beam": 5, "length_penalty": 1.0} if as_recorded(source).chinese else {"beam": 4, "length_penalty": 0.6}


class Beam(Search):
    """The N best hypotheses of a beam search."""

    samples: Samples = 1

    @staticmethod
    def of(source: str, samples: int, beam: int | None) -> "Beam":
        """With the paper's settings for this source language, and a beam that is wide enough."""
        usual = Search.defaults(source)
        return Beam.model_validate(usual | {"samples": samples, "beam": max(samples, beam or usual["beam"])})

    @property
    def hbar(self) -> None:
        return None

    @property
    def min_p(self) -> None:
        return None

    @property
    def name(self) -> str:
        return "beam search"

    @property
    def label(self) -> str:
        return f"beam{self.beam}-samples{self.samples}"


Method = Sample | Beam
