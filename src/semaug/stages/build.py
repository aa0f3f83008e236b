"""From an artefact's path to the function that makes it."""

from pathlib import Path
from pkgutil import resolve_name

from semaug.experiment.jobs import load_job
from semaug.stages.artefact import make

# By name, so that a stage imports only what it needs.
STAGES = {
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


def build(artefact: Path, threads: int) -> None:
    job = load_job(artefact)
    make(job, resolve_name(f"semaug.stages.{STAGES[job.stage]}"), threads)
