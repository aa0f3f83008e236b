"""Setting torch up for a job."""

import logging
from pathlib import Path

import torch

from semaug.decoding.translator import Translator
from semaug.gpus import local_gpus
from semaug.jobs.base import Computation
from semaug.jobs.workspace import Workspace
from semaug.ops.compiling import accelerated, can_compile
from semaug.ops.devices import choose_device, describe, keep_freed_memory
from semaug.pretrained.opening import open_translator
from semaug.settings.training import Engine

log = logging.getLogger(__name__)

WORTH_COMPILING_SECONDS = 120  # of a job's estimate; docs/performance.md derives it


def set_up(job: Computation, space: Workspace) -> torch.device:
    keep_freed_memory()
    torch.set_num_threads(space.threads)
    device = choose_device(job.device)
    if job.device == "auto" and device.type == "cpu" and local_gpus():
        log.warning(
            f"this machine has a GPU, but torch {torch.__version__} cannot use it, so this job is on the CPU. "
            "docs/cluster.md lists the builds of torch."
        )
    space.cost.hardware, space.cost.gpus = describe(device), int(device.type == "cuda")
    return device


def engine_for(job: Computation) -> Engine:
    """A short job would lose more time to compiling than it gains."""
    worth = job.needs.gpu_seconds >= WORTH_COMPILING_SECONDS
    return job.engine.model_copy(update={"compile": job.engine.compile and worth})


def open_model(job: Computation, artefact: Path) -> Translator:
    return _open(job, artefact / "model")


def open_reverse(job: Computation, artefact: Path) -> Translator:
    """A model of both directions leaves a second folder, which reads the target language."""
    return _open(job, artefact / ("reverse" if (artefact / "reverse").is_dir() else "model"))


def _open(job: Computation, folder: Path) -> Translator:
    device = choose_device(job.device)
    compiled = engine_for(job).compile and accelerated(device) and can_compile(device)
    return open_translator(folder, job.device, job.precision, compiled)
