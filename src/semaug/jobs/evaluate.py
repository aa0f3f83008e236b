"""The jobs that translate a set with a model, and score the result."""

from pathlib import Path

from pydantic import Field

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation
from semaug.settings.decoding import Search
from semaug.settings.section import METRIC_NAMES

TRIED_LINES = 300  # of a test set, in each form of `evaluation.robustness`


class Scoring(Computation):
    """What validation and test have in common."""

    prepared: Path
    model: Path
    search: Search
    as_is: bool
    metrics: list[str] = Field(default=list(METRIC_NAMES))  # all, so that another choice computes nothing

    @property
    def stem(self) -> str:
        return self.model.name.rpartition("-")[0]


class Evaluate(Scoring):
    """A model's translation of one test set, with its scores."""

    stage = "evaluated"
    maker = "evaluate:evaluate"
    made_by = ("score_system",)
    others: list[Path]  # monolingual and adopted text that the model has learnt from
    test: Dataset


class Validate(Scoring):
    """A model's scores on validation data, and the paper's analyses of it."""

    stage = "validated"
    maker = "evaluate:validate"
    made_by = ("validate_system",)
    valid: list[Dataset]
    paraphrases: Path | None  # of the validation sources, to try the SCN's latent on
