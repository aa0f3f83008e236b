"""The step that writes the sweep's tables and page."""

from pathlib import Path
from typing import Any

from semaug.jobs.generate import Measured
from semaug.jobs.kinds import load_job
from semaug.jobs.report import Sweep
from semaug.jobs.workspace import Results, Workspace, make
from semaug.reporting import pages, tables
from semaug.store.records import results

snakemake: Any


def sweep(job: Sweep, space: Workspace) -> Results:
    measured = [results(path, Measured) for path in job.measured]
    tables.write(tables.synthesis(measured), space.out / "synthesis.tsv")
    tables.write(tables.entropies(measured), space.out / "entropies.tsv")
    (space.out / "synthesis.html").write_text(pages.sweep(job), encoding="utf-8")
    return {}


make(load_job(Path(snakemake.output[0])), sweep)  # noqa: F821
