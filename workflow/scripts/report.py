"""The step that writes the verdict, the report and its tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from semaug.jobs.kinds import load_job
from semaug.jobs.report import Report
from semaug.jobs.workspace import Results, Workspace, make
from semaug.reporting import analyses, pages, provenance, robustness, tables, variants
from semaug.reporting.comparisons import comparisons
from semaug.reporting.entries import Entry, winner
from semaug.reporting.rendering import render
from semaug.reporting.test_sets import FILE, TestSets
from semaug.reporting.verdict import verdict
from semaug.store.spares import link_tree

snakemake: Any


def report(job: Report, space: Workspace) -> Results:
    entries, folder = Entry.all(job.runs), space.out / "tables"
    named: dict[str | None, Entry] = {entry.name: entry for entry in entries}
    base = named.get(job.reference)
    compared = comparisons(entries, base, named.get(job.back_translation), job.metrics[0]) if base else []
    folder.mkdir()
    tables.write(tables.scores(entries, job.metrics), space.out / "scores.tsv")
    for table in compared:
        tables.write(tables.comparison(table), folder / f"{table.file}.tsv")
        (folder / f"{table.file}.tex").write_text(render("table.tex", table=table), encoding="utf-8")
    others = {
        "corpora": tables.corpora(job.synthetic),
        "robustness": robustness.forms(entries),
        "tally": robustness.tallies(entries, job.synthetic),
        "latent": analyses.latents(entries),
        "projection": analyses.projections(entries),
        "consistency": analyses.consistency(entries),
        "paraphrases": analyses.paraphrases(entries),
        **variants.tables(job),
    }
    for name, lines in others.items():
        if lines:
            tables.write(pd.DataFrame(lines), folder / f"{name}.tsv")
    tests = TestSets.of(job, entries)
    if entries:
        (space.out / FILE).write_text(tests.model_dump_json(), encoding="utf-8")
        link_tree(winner(entries, job.metrics[0]).model / "model", space.out / "best")
    said, command = verdict(job, entries, base), provenance.command(snakemake.params.command)  # noqa: F821
    (space.out / "verdict.txt").write_text(said.text, encoding="utf-8")
    page = pages.report(job, entries, base, compared, said, tests, command)
    (space.out / "report.html").write_text(page, encoding="utf-8")
    return {}


make(load_job(Path(snakemake.output[0])), report)  # noqa: F821
