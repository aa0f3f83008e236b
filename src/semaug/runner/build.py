"""From an artefact's path to the function that makes it."""

import logging
import math
from pathlib import Path
from pkgutil import resolve_name

from semaug.errors import OutOfTime
from semaug.jobs.kinds import load_job
from semaug.jobs.train import Train
from semaug.jobs.workspace import make
from semaug.runner.gpus import claim
from semaug.runner.resources import uses_gpu
from semaug.runner.sharing import publish
from semaug.runner.slurm import deadline, requeue


def build(artefact: Path, threads: int, gpus: int = 0) -> None:
    job = load_job(artefact)
    limit = deadline() if isinstance(job, Train) else math.inf
    try:
        with claim(gpus if uses_gpu(job) else 0, job.needs):
            make(job, resolve_name(f"semaug.stages.{job.maker}"), threads, max(1, gpus), limit)
    except OutOfTime as pause:
        logging.getLogger(__name__).info(f"{pause} It goes back into the queue.")
        requeue()
    publish(job)
