"""The shared cache: finished artefacts that several working folders, or users, draw on."""

import logging
import shutil
import uuid
from pathlib import Path

from semaug.errors import SemaugError
from semaug.jobs.base import Job
from semaug.jobs.workspace import install, parent_digests, working
from semaug.store.paths import RECORD
from semaug.store.records import record, whole_record

log = logging.getLogger(__name__)


def publish(job: Job) -> None:
    """Offer an artefact to the cache. The first to arrive stays, and the run does not depend on it."""
    if not job.shared or whole_record(job.shared):
        return
    arriving, leaving = (job.shared.with_name(f".{uuid.uuid4().hex}.partial") for _ in range(2))
    try:
        _copy(job.path, arriving)
        if job.shared.exists() and not whole_record(job.shared):
            job.shared.rename(leaving)
        install(arriving, job.shared)  # renaming onto a folder with files in it fails
    except OSError as error:
        if not whole_record(job.shared):
            log.warning(f"{job.path} is finished, but could not be copied to the shared cache: {error}")
    finally:
        for folder in (arriving, leaving):
            shutil.rmtree(folder, ignore_errors=True)


def fetch(job: Job) -> None:
    assert job.shared
    with working(job) as folders:
        if folders is None:
            return
        if whole_record(job.shared):
            _copy(job.shared, folders[0])
        if not (made := whole_record(folders[0])) or made.parents != parent_digests(job):
            raise SemaugError(f"{job.shared} no longer fits this run. Start the run again, and it will be computed.")
    log.info(f"fetched {job.shared}")


def _copy(artefact: Path, place: Path) -> None:
    """The copies are new files, so they get the umask and the group of where they land."""
    for name in (*record(artefact).files, RECORD):
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise SemaugError(f"{artefact / RECORD} lists a file outside its folder")
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(artefact / name, place / name)
