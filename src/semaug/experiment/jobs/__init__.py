"""One class for each kind of artefact."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from semaug.errors import SemaugError
from semaug.experiment.jobs.base import UNKEYED, Computation, Job
from semaug.experiment.jobs.results import Evaluate, Report, Run, Sweep
from semaug.experiment.jobs.synthesis import Measure, Merge, Shard
from semaug.experiment.jobs.text import Prepare, Tokenize
from semaug.experiment.jobs.training import Finetune, Reverse, Start, Training
from semaug.experiment.store import beside
from semaug.files import read_json

__all__ = [
    "KINDS",
    "UNKEYED",
    "Computation",
    "Evaluate",
    "Finetune",
    "Job",
    "Measure",
    "Merge",
    "Prepare",
    "Report",
    "Reverse",
    "Run",
    "Shard",
    "Start",
    "Sweep",
    "Tokenize",
    "Training",
    "load_job",
]

KINDS: dict[str, type[Job]] = {
    kind.stage: kind
    for module in iter_modules(__path__)
    for kind in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(kind, type) and issubclass(kind, Job) and "stage" in vars(kind)
}


def load_job(artefact: Path) -> Job:
    """The job that was saved for `artefact` when its run began, whatever the config says by now."""
    file = beside("jobs", artefact)
    if not file.exists():
        raise SemaugError(f"no run has planned {artefact}")
    job = KINDS[artefact.parent.name].model_validate(read_json(file))
    if job.path != artefact:
        raise SemaugError(f"semaug or {file} has changed since {artefact} was planned. Start the run again.")
    return job
