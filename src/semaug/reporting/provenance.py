"""Where a page comes from: its date, its command and its corpora.

None of it is in a key. It tells of the moment at which the page was written, and the page says so.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from semaug.files import workflow_folder
from semaug.inputs.datasets import Dataset
from semaug.jobs.prepare import Monolingual
from semaug.jobs.report import Report
from semaug.store.records import record

CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|(?<=\?)[^\s'\"]+")  # a user and a password, or a query


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


def command(arguments: Sequence[str]) -> str:
    """Snakemake's `sys.argv` as it was typed, without what an address may hold of secrets."""
    _, *words = arguments
    if words[:2] == ["--snakefile", str(workflow_folder() / "Snakefile")]:  # as `semaug run` starts it
        words = ["semaug", "run", *words[2:]]
    else:
        words = ["snakemake", *words]
    return shlex.join(CREDENTIALS.sub("…", word) if "://" in word else word for word in words)


def corpora(job: Report) -> Iterator[dict[str, Any]]:
    """Each under the path that it had when it was read."""
    prepared = record(job.prepared).settings
    roles = [("Training", prepared["train"]), ("Validation", prepared["valid"])]
    roles += [(f"Test set {name}", [dataset]) for name, dataset in job.tests.items()]
    for mono in (Monolingual.model_validate(record(path).settings) for path in job.mono):
        roles.append((f"Monolingual, {prepared['target' if mono.side else 'source']}", mono.texts))
    roles += [("Synthetic pairs from elsewhere", record(path).settings["corpora"]) for path in job.adopted]
    distinct = {(role, one.digest): one for role, found in roles for one in map(Dataset.model_validate, found)}
    for (role, digest), one in distinct.items():
        yield {
            "role": role,
            "path": one.corpus.path,
            "lines": None if one.downloads else one.size,
            "digest": digest[:12],
        }
