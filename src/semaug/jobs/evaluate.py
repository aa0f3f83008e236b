"""The jobs that translate a set with a model, and score the result."""

from pathlib import Path
from typing import Any

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, field_serializer

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation, Job
from semaug.settings.comet import Comet
from semaug.settings.decoding import Search
from semaug.settings.section import Metric

TRIED_LINES = 300  # of a test set, in each form of `evaluation.robustness`
# These come with every translation, so that a choice among them computes nothing. Any other is a `Score` job.
ROUTINE = ("bleu", "chrf", "multi_bleu", "multi_bleu_lc", "mteval_v11b", "mteval_v13a")


class Translating(Computation):
    """What the jobs that translate a set have in common."""

    prepared: Path
    model: Path
    search: Search
    as_is: bool

    @property
    def stem(self) -> str:
        return self.model.name.rpartition("-")[0]


class Scoring(Translating):
    """What validation and test have in common."""

    metrics: list[str] = Field(default=list(ROUTINE))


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


class Translate(Translating):
    """A model's translation of the validation data, for `Score` jobs."""

    stage = "translated"
    maker = "evaluate:translate"
    made_by = ("translate_validation",)
    valid: list[Dataset]


class Score(Job):
    """One metric's score of a stored translation, with the statistics of each line."""

    stage = "scored"
    maker = "score:score"
    made_by = ("score_translation",)
    prepared: Path
    translation: Path
    texts: list[Dataset]
    metric: Metric

    @property
    def stem(self) -> str:
        return f"{self.metric.replace('+', 'p')}-{self.translation.name.rpartition('-')[0]}"


class ScoreComet(Score, Computation):
    """The same for COMET, whose model runs in an environment of its own."""

    stage = "comet"
    maker = "score:score"
    made_by = ("score_comet",)
    comet: Comet
    identity: str  # of its model, which stands for `comet` in the key

    @field_serializer("comet", mode="wrap")
    def _unkeyed(self, comet: Comet, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return None if info.context == "key" else whole(comet)
