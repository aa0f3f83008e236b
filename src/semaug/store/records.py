"""An artefact's record, and whether the artefact still is what that says."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from xxhash import xxh3_64, xxh3_64_hexdigest

from semaug.store.memos import remembered
from semaug.store.paths import RECORD

REMEMBER_FROM_BYTES = 1 << 22

R = TypeVar("R", bound=BaseModel)


class Cost(BaseModel):
    """What making an artefact took. A stage adds what went into it elsewhere: in shards, or in earlier attempts."""

    threads: int
    hardware: str = "CPU"
    gpus: int = 0
    seconds: float = 0
    gpu_seconds: float = 0

    def add(self, seconds: float, gpu_seconds: float) -> None:
        self.seconds += seconds
        self.gpu_seconds += gpu_seconds


class Record(Cost):
    """The description that lies in every artefact."""

    settings: dict[str, Any]  # its job
    parents: dict[str, str]  # their digests
    files: dict[str, int]  # their sizes
    digest: str
    versions: dict[str, str]
    finished: str
    results: dict[str, Any]


def digest(file: Path) -> str:
    """Of a file's content. A large one is read again only after something has written to it."""

    def read() -> dict[str, str]:
        with file.open("rb") as stream:
            return {"digest": hashlib.file_digest(stream, xxh3_64).hexdigest()}

    large = file.stat().st_size >= REMEMBER_FROM_BYTES
    return str((remembered("digests", None, [file], read) if large else read())["digest"])


def joint_digest(files: Iterable[Path]) -> str:
    return xxh3_64_hexdigest(bytes.fromhex("".join(map(digest, files))))


def record(artefact: Path) -> Record:
    return Record.model_validate_json((artefact / RECORD).read_bytes())


def results(artefact: Path, kind: type[R]) -> R:
    return kind.model_validate(record(artefact).results)


def whole_record(artefact: Path) -> Record | None:
    """The record, if every file that it lists has its content. Scratch file systems delete old files one by one."""
    try:
        made = record(artefact)
        return made if joint_digest(artefact / name for name in made.files) == made.digest else None
    except (OSError, ValueError):
        return None
