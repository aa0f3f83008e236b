"""Writing the tables and pages."""

import pandas as pd

from semaug.jobs.report import Report, Sweep
from semaug.jobs.workspace import Results, Workspace
from semaug.reporting import analyses, pages, tables, variants
from semaug.reporting.comparisons import comparisons
from semaug.reporting.entries import Row
from semaug.reporting.rendering import render
from semaug.reporting.verdict import verdict


def write_sweep(job: Sweep, space: Workspace) -> Results:
    tables.write(tables.synthesis(job.measured), space.out / "synthesis.tsv")
    tables.write(tables.entropies(job.measured), space.out / "entropies.tsv")
    (space.out / "synthesis.html").write_text(pages.sweep(job), encoding="utf-8")
    return {}


def write_report(job: Report, space: Workspace) -> Results:
    rows, folder = Row.all(job.runs), space.out / "tables"
    base = next((row for row in rows if row.name == job.reference), None)
    compared = comparisons(rows, base, job.metrics[0]) if base else []
    folder.mkdir()
    tables.write(tables.scores(rows, job.metrics), space.out / "scores.tsv")
    for table in compared:
        tables.write(tables.comparison(table), folder / f"{table.file}.tsv")
        (folder / f"{table.file}.tex").write_text(render("table.tex", table=table), encoding="utf-8")
    others = {
        "corpora": tables.corpora(job.synthetic),
        "latent": analyses.latents(rows),
        "projection": analyses.projections(rows),
        "consistency": analyses.consistency(rows),
        "paraphrases": analyses.paraphrases(rows),
        **variants.tables(job),
    }
    for name, records in others.items():
        if records:
            tables.write(pd.DataFrame(records), folder / f"{name}.tsv")
    said = verdict(job, rows, base)
    (space.out / "verdict.txt").write_text("".join(f"{statement.text}\n" for statement in said), encoding="utf-8")
    (space.out / "report.html").write_text(pages.report(job, rows, base, compared, said), encoding="utf-8")
    return {}
