"""From an artefact's path to the function that makes it."""

import logging
from pathlib import Path
from pkgutil import resolve_name

from semaug.errors import OutOfTime
from semaug.experiment.gpus import claim
from semaug.experiment.jobs import load_job
from semaug.experiment.resources import uses_gpu
from semaug.stages.artefact import make
from semaug.stages.sharing import publish
from semaug.stages.slurm import requeue

# By name, so that a stage imports only what it needs.
STAGES = {
    "tokenized": "tokenize:tokenize_shard",
    "prepared": "prepare:prepare",
    "reverse": "train:from_scratch",
    "start": "train:from_scratch",
    "systems": "train:finetune",
    "shards": "synthesize:sample_shard",
    "synthetic": "merge:merge_shards",
    "measured": "synthesize:measure_samples",
    "evaluated": "evaluate:evaluate",
    "sweep": "report:write_sweep",
    "report": "report:write_report",
}


def build(artefact: Path, threads: int, gpus: int = 0) -> None:
    job = load_job(artefact)
    try:
        with claim(gpus if uses_gpu(job) else 0):
            make(job, resolve_name(f"semaug.stages.{STAGES[job.stage]}"), threads, max(1, gpus))
    except OutOfTime as pause:
        logging.getLogger(__name__).info(f"{pause} It goes back into the queue.")
        requeue()
    publish(job)
