"""Hard-linked copies that protect finished work from Snakemake while a run lasts.

Snakemake deletes a job's output before the job starts and if it fails. That would cost a finished model whose job is
ended a moment too late, is submitted twice after Snakemake was killed, or follows a parent that is rebuilt unchanged.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from semaug.store.paths import beside


def keep_spare(artefact: Path, content: Path) -> None:
    drop_spare(artefact)
    link_tree(content, beside("spares", artefact))


def drop_spare(artefact: Path) -> None:
    shutil.rmtree(beside("spares", artefact), ignore_errors=True)


def link_tree(folder: Path, place: Path, names: Iterable[str] | None = None) -> None:
    """Give `place` the files of `folder`, or those of them that are named."""
    for name in names or [str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()]:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(folder / name, place / name)
        except OSError:  # not every file system has hard links
            shutil.copyfile(folder / name, place / name)
