"""URLs and sacreBLEU's test sets, where a path may stand. Planning adds a job for each, and fetches nothing."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from semaug.errors import SemaugError
from semaug.experiment.builder import Builder
from semaug.experiment.datasets import Dataset
from semaug.experiment.jobs.text import Download
from semaug.experiment.settings import Needs
from semaug.text.corpus import Corpus, Monolingual
from semaug.text.languages import canonical

SACREBLEU = "sacrebleu:"
TEST_SET = "test"  # the prefix of a test set's files in its artefact
NEEDS = Needs(cpu_seconds=60, memory_mb=1000, disk_mb=20)


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-z][a-z\d]+://", path, re.I))


def is_remote(corpus: Corpus) -> bool:
    return is_url(corpus.path) or _test_set(corpus) is not None


def dataset(builder: Builder, corpus: Corpus | Monolingual) -> Dataset:
    """Scan a corpus that is here, or plan its download."""
    if isinstance(corpus, Corpus) and (name := _test_set(corpus)) is not None:
        artefact = _add(builder, **_describe_test_set(name, corpus))
        return Dataset.downloaded(replace(corpus, path=str(artefact / TEST_SET)), [artefact])
    paths = [corpus.path, *(corpus.targets if isinstance(corpus, Corpus) else ())]
    if not any(map(is_url, paths)):
        return Dataset.scan(corpus)
    files = [_add(builder, **(fields := _describe_url(path))) / fields["name"] for path in paths]
    here = replace(corpus, path=str(files[0]))
    if isinstance(here, Corpus):
        here = replace(here, targets=tuple(map(str, files[1:])))
    return Dataset.downloaded(here, [file.parent for file in files])


def _add(builder: Builder, **fields: Any) -> Path:
    return builder.add(Download, _plain(fields["name"]), NEEDS, **fields)


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z\d.+-]+", "_", name)[-64:].lstrip(".-") or "file"


def _describe_url(url: str) -> dict[str, Any]:
    if not re.match("https?://", url, re.I):
        raise SemaugError(f"{url} is not an http or https URL. Give the files of a corpus all as URLs or all as paths.")
    address, _, checksum = url.partition("#")
    algorithm, _, digits = checksum.lower().partition("=")
    known = algorithm in ("sha256", "sha512", "sha1", "md5")
    if not (known and re.fullmatch(f"[0-9a-f]{{{2 * hashlib.new(algorithm).digest_size}}}", digits)):
        raise SemaugError(f"{address} needs its checksum: end the URL with #sha256= and the file's 64 hex digits")
    try:
        name = unquote(urlsplit(address).path).rpartition("/")[2]
    except ValueError as error:
        raise SemaugError(f"{address} is not a valid URL ({error})") from None
    return {"name": _plain(name), "urls": [address], "checksums": [checksum.lower()]}


def _test_set(corpus: Corpus) -> str | None:
    """A bare name, such as wmt14, counts only where it is no file or prefix."""
    if corpus.path.startswith(SACREBLEU):
        return corpus.path.removeprefix(SACREBLEU)
    if corpus.targets or is_url(corpus.path):
        return None
    try:
        corpus.files()
    except SemaugError:
        from sacrebleu.dataset import DATASETS

        return corpus.path if corpus.path in DATASETS else None
    return None


def _describe_test_set(name: str, corpus: Corpus) -> dict[str, Any]:
    from sacrebleu.dataset import DATASETS

    if name not in DATASETS:
        raise SemaugError(f"sacreBLEU has no test set '{name}'. `sacrebleu --list` shows those that it has.")
    known = DATASETS[name]
    if (pair := language_pair(corpus.source, corpus.target)) not in known.langpairs:
        raise SemaugError(f"sacreBLEU's {name} has no {pair}, only {', '.join(known.langpairs)}")
    checksums = [f"md5={digits}" for digits in known.md5]
    return {"name": name, "urls": known.data, "checksums": checksums, "languages": (corpus.source, corpus.target)}


def language_pair(source: str, target: str) -> str:
    return f"{canonical(source)}-{canonical(target)}"
