"""Whether an artefact still is what its record says."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xxhash import xxh3_64, xxh3_64_hexdigest

from semaug.files import read_json
from semaug.store.memos import remembered
from semaug.store.paths import RECORD

REMEMBER_FROM_BYTES = 1 << 22


def digest(file: Path) -> str:
    """Of a file's content. A large one is read again only after something has written to it."""

    def read() -> dict[str, str]:
        with file.open("rb") as stream:
            return {"digest": hashlib.file_digest(stream, xxh3_64).hexdigest()}

    large = file.stat().st_size >= REMEMBER_FROM_BYTES
    return str((remembered("digests", None, [file], read) if large else read())["digest"])


def joint_digest(files: Iterable[Path]) -> str:
    return xxh3_64_hexdigest(bytes.fromhex("".join(map(digest, files))))


def whole_record(artefact: Path) -> dict[str, Any] | None:
    """The record, if every file that it lists has its content. Scratch file systems delete old files one by one."""
    try:
        made = record(artefact)
        return made if joint_digest(artefact / name for name in made["files"]) == made["digest"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def record(artefact: Path) -> dict[str, Any]:
    return dict(read_json(artefact / RECORD))
