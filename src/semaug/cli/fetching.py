"""Downloads for commands outside the workflow."""

from pathlib import Path
from typing import Any

from semaug.jobs.base import Needs
from semaug.jobs.prepare import Download
from semaug.jobs.workspace import make
from semaug.plan.downloads import Text, localised
from semaug.stages.download import download


def fetched(corpus: Text) -> Text:
    """For commands outside the workflow: download what it needs now, to where a run will find it."""

    def add(kind: type[Download], label: str, needs: Needs, **fields: Any) -> Path:
        make(job := kind(label=label, needs=needs, **fields), download, threads=1)
        return job.path

    return localised(corpus, add)[0]
