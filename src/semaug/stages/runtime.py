"""Setting torch up for a job."""

import os
from pathlib import Path

import torch

from semaug.decoding.translator import Translator
from semaug.experiment.jobs import Computation
from semaug.experiment.store import STORE
from semaug.models.devices import choose_device, keep_freed_memory
from semaug.stages.artefact import Workspace


def set_up(job: Computation, space: Workspace) -> torch.device:
    keep_freed_memory()
    torch.set_num_threads(space.threads)
    # Compiled kernels are shared between jobs, and stay out of /tmp and the home folder.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str((STORE / "kernels").resolve()))
    return choose_device(job.device)


def open_model(job: Computation, artefact: Path) -> Translator:
    return Translator.load(artefact / "model", job.device, job.precision, job.engine.compile)
