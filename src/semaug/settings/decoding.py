"""The settings of sampling and of beam search."""

from pydantic import Field

from semaug.settings.section import Block, Hbar, Samples, Section, Seed
from semaug.text.languages import as_recorded


class Sampling(Section):
    hbar: Hbar = 2.5
    samples: Samples = 3
    seed: Seed = 1
    block: Block = 16_384  # lines that are sorted and batched together


class Search(Section):
    beam: int = Field(ge=1, le=256)
    length_penalty: float = Field(ge=0, le=10)

    @staticmethod
    def defaults(source: str) -> dict[str, float]:
        """The paper's settings for this source language."""
        chinese = as_recorded(source).chinese
        return {"beam": 5, "length_penalty": 1.0} if chinese else {"beam": 4, "length_penalty": 0.6}
