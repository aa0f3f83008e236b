"""Setting torch up for a job."""

import logging
import os
from pathlib import Path

import torch

from semaug.decoding.translator import Translator
from semaug.gpus import SHARE, local_gpus
from semaug.jobs.base import Computation
from semaug.jobs.workspace import Workspace
from semaug.ops.devices import choose_device, describe, keep_freed_memory
from semaug.ops.kernels.trust import use_kernels
from semaug.pretrained.opening import open_translator
from semaug.settings.training import Engine

log = logging.getLogger(__name__)

WORTH_COMPILING_SECONDS = 300  # of a job's estimate; docs/performance.md derives it


def set_up(job: Computation, space: Workspace) -> torch.device:
    keep_freed_memory()
    use_kernels(job.engine.kernels)
    torch.set_num_threads(space.threads)
    device = choose_device(job.device)
    if job.device == "auto" and device.type == "cpu" and local_gpus():
        log.warning(
            f"this machine has a GPU, but torch {torch.__version__} cannot use it, so this job is on the CPU. "
            "docs/cluster.md lists the builds of torch."
        )
    if device.type == "cuda" and SHARE in os.environ:
        torch.cuda.set_per_process_memory_fraction(float(os.environ[SHARE]), device)
    space.cost.hardware, space.cost.gpus = describe(device), int(device.type == "cuda")
    return device


def engine_for(job: Computation) -> Engine:
    """A short job would lose more time to compiling than it gains."""
    worth = job.needs.gpu_seconds >= WORTH_COMPILING_SECONDS
    return job.engine.model_copy(update={"compile": job.engine.compile and worth})


def model_folder(artefact: Path, side: int) -> Path:
    """A model of both directions leaves a second folder, which reads the target language."""
    return artefact / ("reverse" if side and (artefact / "reverse").is_dir() else "model")


def open_models(job: Computation, artefacts: list[Path], side: int = 0) -> Translator:
    """The models that read this side, as an ensemble if they are several."""
    folders = [model_folder(path, side) for path in artefacts]
    return open_translator(folders, job.device, job.precision, job.engine.cuda_graphs)
