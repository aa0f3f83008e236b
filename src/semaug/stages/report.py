"""Writing the tables and pages."""

from semaug.experiment.jobs import Report, Sweep
from semaug.reporting import pages, tables
from semaug.stages.artefact import Results, Workspace


def write_sweep(job: Sweep, space: Workspace) -> Results:
    tables.write(tables.synthesis(job.measured), space.out / "synthesis.tsv")
    (space.out / "synthesis.html").write_text(pages.sweep(job), encoding="utf-8")
    return {}


def write_report(job: Report, space: Workspace) -> Results:
    tables.write(tables.scores(job.runs), space.out / "scores.tsv")
    (space.out / "report.html").write_text(pages.report(job), encoding="utf-8")
    return {}
