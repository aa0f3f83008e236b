"""The part of a plan that computes metrics on request."""

from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.inputs import comet
from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Needs
from semaug.jobs.evaluate import ROUTINE, Evaluate, Score, ScoreComet, Translate, Validate
from semaug.plan.builder import Builder
from semaug.plan.needs import START_UP_SECONDS, Estimates
from semaug.settings.section import COMET

SECONDS_A_LINE = 0.05  # of TER, on long sentences
COMET_PARAMETERS = 580_000_000  # of the default model
COMET_START_SECONDS = 300  # to download and load it


def scored(builder: Builder, artefact: Path, metric: str) -> Path:
    """The artefact that holds this metric for a validation or an evaluation, which is itself for a routine one."""
    if metric in ROUTINE:
        return artefact
    job = builder.jobs[artefact]
    assert isinstance(job, Validate | Evaluate)
    if isinstance(job, Validate):
        same = {name: getattr(job, name) for name in ("prepared", "model", "search", "as_is", "valid")}
        artefact = builder.add(Translate, job.label, job.needs, **same)
    texts = job.valid if isinstance(job, Validate) else [job.test]
    fields = {"prepared": job.prepared, "translation": artefact, "texts": texts, "metric": metric}
    if metric == COMET:
        return _comet(builder, job.label, texts, fields)
    seconds = START_UP_SECONDS + SECONDS_A_LINE * sum(text.size for text in texts) * (metric == "ter")
    return builder.add(Score, job.label, Needs(cpu_seconds=seconds), **fields)


def _comet(builder: Builder, label: str, texts: list[Dataset], fields: dict[str, Any]) -> Path:
    """A missing environment shows now, and not after training."""
    settings, needs = builder.config.comet, Estimates(texts, COMET_PARAMETERS).decoding(texts, 1)
    needs = needs.model_copy(
        update={key: getattr(needs, key) + COMET_START_SECONDS for key in ("cpu_seconds", "gpu_seconds")}
    )
    try:
        path = builder.add(ScoreComet, label, needs, comet=settings, identity=comet.identity(settings), **fields)
        if not path.exists():
            comet.interpreter(settings)
    except SemaugError as error:
        raise SemaugError(f"config: comet: {error}") from None
    return path
