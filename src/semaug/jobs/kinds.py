"""Every kind of job, by its folder in the store."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from semaug import jobs
from semaug.errors import SemaugError
from semaug.files import read_json
from semaug.jobs.base import Job
from semaug.store.paths import beside

KINDS: dict[str, type[Job]] = {
    kind.stage: kind
    for module in iter_modules(jobs.__path__)
    for kind in vars(import_module(f"{jobs.__name__}.{module.name}")).values()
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
