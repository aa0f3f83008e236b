"""Making an artefact: in a locked work folder, with a record, and into place by one rename."""

import json
import platform
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.experiment.jobs import Job
from semaug.experiment.store import RECORD, beside
from semaug.files import sync, write_json

LIBRARIES = ("semaug", "torch", "sacremoses", "jieba", "subword-nmt", "sacrebleu")

Results = dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    out: Path  # empty; it becomes the artefact
    scratch: Path  # outlives a failure, for the next attempt on the same inputs
    threads: int


def make(job: Job, stage: Callable[[Any, Workspace], Results], threads: int) -> None:
    began = time.monotonic()
    work, lock = beside("work", job.path), beside("work", job.path, ".lock")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock, blocking=False):
            if (job.path / RECORD).exists():  # Snakemake deletes an artefact that it wants made again
                return
            space = _workspace(job, work, threads)
            results = stage(job, space)
            record = {
                "settings": json.loads(job.model_dump_json()),
                "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
                "hardware": results.pop("hardware", "CPU"),
                "threads": results.pop("threads", threads),
                "seconds": time.monotonic() - began + results.pop("earlier_seconds", 0),
                "finished": datetime.now(UTC).isoformat(),
                "results": results,
            }
            write_json(space.out / RECORD, record)
            for file in space.out.rglob("*"):
                if file.is_file():
                    sync(file)
            job.path.parent.mkdir(exist_ok=True)
            space.out.rename(job.path)
            shutil.rmtree(work)
    except Timeout:
        raise SemaugError(f"another process is making {job.path}") from None


def _workspace(job: Job, work: Path, threads: int) -> Workspace:
    # An input that was forced to be made again keeps its key but has a new record, and may have other weights.
    records = b"".join((parent / RECORD).read_bytes() for parent in job.inputs)
    space = Workspace(work / "out", work / f"scratch-{xxh3_64_hexdigest(records)}", threads)
    for leftover in set(work.iterdir()) - {space.scratch}:
        shutil.rmtree(leftover)
    space.out.mkdir()
    space.scratch.mkdir(exist_ok=True)
    return space
