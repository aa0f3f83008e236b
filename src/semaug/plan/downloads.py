"""URLs and sacreBLEU's test sets, where a path may stand. Planning adds a job for each, and fetches nothing."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from semaug.errors import SemaugError
from semaug.inputs.datasets import TEST_SET
from semaug.jobs.base import Needs
from semaug.jobs.prepare import Download
from semaug.text.corpus import Corpus, Monolingual, has_form
from semaug.text.languages import language

SACREBLEU = "sacrebleu:"
NEEDS = Needs(cpu_seconds=60, memory_mb=1000, disk_mb=20)


Text = TypeVar("Text", Corpus, Monolingual)


def localised(corpus: Text, add: Callable[..., Path]) -> tuple[Text, list[Path]]:
    """The corpus as it will lie on this machine, and its downloads. `add` takes their arguments to `Builder.add`."""

    def artefact(name: str, **fields: Any) -> Path:
        return add(Download, _plain(name), NEEDS, name=name, **fields)

    paths = [corpus.path, *(corpus.targets if isinstance(corpus, Corpus) else ())]
    if any(re.match(r"[a-z][a-z\d]+://", path, re.I) for path in paths):
        files = [artefact(**fields) / fields["name"] for fields in map(_describe_url, paths)]
        first, *others = map(str, files)
        changes: dict[str, Any] = {"targets": tuple(others)} if others else {}
        return replace(corpus, path=first, **changes), [file.parent for file in files]
    if isinstance(corpus, Corpus) and (name := _test_set(corpus)) is not None:
        folder = artefact(**_describe_test_set(name, corpus))
        return replace(corpus, path=str(folder / TEST_SET)), [folder]
    return corpus, []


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
        parts = urlsplit(address)
    except ValueError as error:
        raise SemaugError(f"{address} is not a valid URL ({error})") from None
    names = [path.rpartition("/")[2] for path in (unquote(parts.path), *(value for _, value in parse_qsl(parts.query)))]
    name = next(filter(has_form, names), names[0])  # get.php?f=a.zip is a zip
    return {"name": _plain(name), "urls": [address], "checksums": [checksum.lower()]}


def _test_set(corpus: Corpus) -> str | None:
    """A bare name, such as wmt14, counts only where it is no file or prefix."""
    if corpus.path.startswith(SACREBLEU):
        return corpus.path.removeprefix(SACREBLEU)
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
    checksums = [f"md5={digits}" for digits in known.md5 or ()]
    return {"name": name, "urls": known.data, "checksums": checksums, "languages": (corpus.source, corpus.target)}


def language_pair(source: str, target: str) -> str:
    return f"{language(source).subtag}-{language(target).subtag}"
