"""The jobs that score systems and report on them."""

from pathlib import Path

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation
from semaug.settings.decoding import Search


class Evaluate(Computation):
    stage = "evaluated"
    maker = "evaluate:evaluate"
    version = 3
    prepared: Path
    mono: Path | None  # which the system has trained on
    model: Path
    test: Dataset
    search: Search


class Validate(Computation):
    stage = "validated"
    maker = "evaluate:validate"
    version = 2
    prepared: Path
    model: Path
    valid: list[Dataset]
    search: Search
    paraphrases: Path | None  # of the validation sources, to try the SCN's latent on
