"""Fetching a file and checking it against its checksum."""

import hashlib
import logging
import shutil
from copy import copy
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from semaug.errors import SemaugError
from semaug.inputs.datasets import TEST_SET
from semaug.jobs.prepare import Download
from semaug.jobs.workspace import Results, Workspace
from semaug.plan.downloads import language_pair

log = logging.getLogger(__name__)

SILENCE_SECONDS = 60


def download(job: Download, space: Workspace) -> Results:
    if job.languages:
        _test_set(job, space, *job.languages)
    else:
        _fetch(job.urls[0], job.checksums[0], space.out / job.name)
    return {}


def _fetch(url: str, checksum: str, file: Path) -> None:
    log.info(f"downloading {url}")
    algorithm, _, expected = checksum.partition("=")
    try:
        with urlopen(quote(url, "%/:?&=@+,;[]"), timeout=SILENCE_SECONDS) as response, file.open("wb") as out:
            shutil.copyfileobj(response, out)
    except (OSError, HTTPException) as error:
        raise SemaugError(f"{url} could not be downloaded: {error}") from None
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, algorithm).hexdigest()
    if found != expected:
        raise SemaugError(f"{url} has {algorithm} {found}, not {expected}. It has changed, or came incomplete.")


def _test_set(job: Download, space: Workspace, source: str, target: str) -> None:
    """sacreBLEU unpacks the archives and picks the references."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import extract_tarball

    known, pair = copy(DATASETS[job.name]), language_pair(source, target)
    known._outdir = known._rawdir = str(space.scratch.resolve())
    known.maybe_download = lambda: None  # type: ignore[method-assign]
    for url, checksum in zip(job.urls, job.checksums, strict=True):
        _fetch(url, checksum, file := space.scratch / known._get_tarball_filename(url))
        extract_tarball(str(file), str(space.scratch))
    shutil.copyfile(known.get_source_file(pair), space.out / f"{TEST_SET}.{source}")
    for number, references in enumerate(known.get_reference_files(pair)):
        shutil.copyfile(references, space.out / f"{TEST_SET}.ref{number}.{target}")
