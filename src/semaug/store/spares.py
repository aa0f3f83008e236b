"""Hard-linked copies that protect finished work from Snakemake while a run lasts.

Snakemake deletes a job's output before the job starts and if it fails. That would cost a finished model whose job is
ended a moment too late, is submitted twice after Snakemake was killed, or follows a parent that is rebuilt unchanged.
"""

import os
import shutil
from pathlib import Path

from semaug.store.paths import beside


def keep_spare(artefact: Path, content: Path) -> None:
    drop_spare(artefact)
    link_tree(content, beside("spares", artefact))


def drop_spare(artefact: Path) -> None:
    shutil.rmtree(beside("spares", artefact), ignore_errors=True)


def link_tree(folder: Path, place: Path) -> None:
    shutil.copytree(folder, place, copy_function=_link, dirs_exist_ok=True)


def _link(file: str, place: str) -> None:
    try:
        os.link(file, place)
    except OSError:  # not every file system has hard links
        shutil.copyfile(file, place)
