"""Making an artefact: in a locked work folder, with a record, and into place by one rename."""

import json
import logging
import math
import platform
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.files import sync, write_json
from semaug.jobs.base import Job, Outcome
from semaug.store.paths import RECORD, beside, running
from semaug.store.records import Cost, Record, joint_digest, record, whole_record
from semaug.store.spares import keep_spare, link_tree

log = logging.getLogger(__name__)

LIBRARIES = ("semaug", "torch", "sacremoses", "jieba", "subword-nmt", "sacrebleu")

Results = dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    """What a stage works with."""

    out: Path  # empty; it becomes the artefact
    scratch: Path  # outlives a failure, for the next attempt on the same inputs
    threads: int
    ranks: int  # processes that may share the work, one for each GPU
    cost: Cost
    deadline: float  # by time.monotonic, when training should save and leave


def make(
    job: Job,
    stage: Callable[[Any, Workspace], Results | Outcome],
    threads: int = 1,
    ranks: int = 1,
    deadline: float = math.inf,
) -> None:
    with working(job) as folders:
        if folders is None:
            return
        began, parents = time.monotonic(), parent_digests(job)
        space = Workspace(*folders, threads, ranks, cost := Cost(threads=threads), deadline)
        results = stage(job, space)
        seconds = time.monotonic() - began
        cost.add(seconds, seconds * cost.gpus)
        files = {str(file.relative_to(space.out)): file for file in sorted(space.out.rglob("*")) if file.is_file()}
        made = Record(
            settings=job.as_json(),
            parents=parents,
            files={name: file.stat().st_size for name, file in files.items()},
            digest=joint_digest(files.values()),
            versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
            finished=datetime.now(UTC).isoformat(),
            results=json.loads(results.model_dump_json()) if isinstance(results, Outcome) else results,
            **vars(cost),
        )
        write_json(space.out / RECORD, made.model_dump())


@contextmanager
def working(job: Job) -> Iterator[tuple[Path, Path] | None]:
    """Give the folder that becomes the artefact and one for scratch, or None if it is made already."""
    lock, work = beside("locks", job.path), beside("work", job.path)
    lock.parent.mkdir(parents=True, exist_ok=True)
    if running(job.path):
        log.info(f"waiting for another process, which is making {job.path}")
    with FileLock(lock):
        if whole_record(job.path):  # Snakemake deletes an artefact that it wants made again
            yield None
            return
        parents, spare = parent_digests(job), beside("spares", job.path)
        out, scratch = work / "out", scratch_folder(job.path, parents)
        scratch.mkdir(parents=True, exist_ok=True)
        for leftover in set(work.iterdir()) - {scratch}:
            shutil.rmtree(leftover)
        out.mkdir()
        try:
            if (made := whole_record(spare)) and made.parents == parents:
                log.info(f"{job.path} was finished earlier from the same inputs")
                link_tree(spare, out)
                yield None
            else:
                yield out, scratch
            if job.shareable:
                keep_spare(job.path, out)
            install(out, job.path)
        finally:
            shutil.rmtree(out, ignore_errors=True)
        shutil.rmtree(work)


def scratch_folder(artefact: Path, parents: dict[str, str]) -> Path:
    """An input that was made again keeps its key, but may have other weights."""
    return beside("work", artefact) / f"scratch-{xxh3_64_hexdigest(str(parents).encode())}"


def install(folder: Path, place: Path) -> None:
    for file in folder.rglob("*"):
        if file.is_file():
            sync(file)
    place.parent.mkdir(exist_ok=True)
    folder.rename(place)


def parent_digests(job: Job) -> dict[str, str]:
    if damaged := [path for path in job.inputs if path.exists() and not whole_record(path)]:
        raise SemaugError(f"files of {damaged[0]} are missing or damaged. Start the run again, and it will be rebuilt.")
    return {parent.name: record(parent).digest for parent in job.parents}
