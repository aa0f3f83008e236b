"""`results/<name>/`: the finished artefacts of the current config, under plain names."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from semaug.files import read_json, replacing, write_json

MANIFEST = ".view.json"
LINK_FROM_BYTES = 1 << 24


def show(folder: Path, view: Mapping[str, Path], artefacts: Iterable[Path]) -> None:
    """Make `folder` hold what exists of `view`, and nothing that an earlier view put there.

    Files that users added are left alone. `artefacts` are those of the whole plan, which `semaug clean` must spare.
    """
    wanted: dict[str, Path] = {}
    for name, stored in view.items():
        if stored.is_dir():
            wanted |= {f"{name}/{file.name}": file for file in stored.iterdir()}
        elif stored.exists():
            wanted[name] = stored
    manifest = folder / MANIFEST
    earlier: dict[str, str] = read_json(manifest)["files"] if manifest.exists() else {}
    for name, origin in earlier.items():
        if str(wanted.get(name)) != origin:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs((folder / name).parent)  # only while empty; the manifest keeps `folder`
    files = {name: str(stored) for name, stored in wanted.items()}
    write_json(manifest, {"files": files, "artefacts": list(map(str, artefacts))})
    for name, stored in wanted.items():
        _place(stored, folder / name)


def planned(folder: Path) -> list[Path]:
    return list(map(Path, read_json(folder / MANIFEST)["artefacts"]))


def _place(stored: Path, shown: Path) -> None:
    """Real files, unlike symbolic links, survive `cp -r`, `tar` and the deletion of the store."""
    if shown.exists() and filecmp.cmp(stored, shown):
        return
    with replacing(shown) as partial:
        if stored.stat().st_size >= LINK_FROM_BYTES:  # smaller ones might be edited, so are never shared
            with suppress(OSError):  # not every file system has hard links
                partial.hardlink_to(stored)
        if not partial.exists():
            shutil.copy2(stored, partial)
