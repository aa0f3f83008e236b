"""The jobs that study the latent decoders."""

from pathlib import Path

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation
from semaug.settings.decoding import Search

DRAWS = 64  # from the posterior of each sentence


class Vary(Computation):
    """The quality and diversity of several translations of each line of a test set."""

    stage = "varied"
    maker = "variants:vary"
    made_by = ("measure_variants",)
    model: Path
    test: Dataset
    variants: int
    hbar: list[float]
    search: Search
    as_is: bool


class Diagnose(Computation):
    """What the latents of SENT or SDEC carry, on validation data."""

    stage = "diagnosed"
    maker = "variants:diagnose"
    made_by = ("diagnose_latents",)
    prepared: Path
    model: Path
