"""The tables of what was dropped, and their names in the view."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from semaug.jobs.filter import Filter
from semaug.jobs.report import Run
from semaug.plan.branch import Branch
from semaug.plan.recipe import Recipes
from semaug.text.dropped import TABLE


def tables(own: Branch, recipes: Recipes, runs: Sequence[Run]) -> dict[str, Path]:
    """The artefacts that hold a table: first that of the experiment's own cleaning, then each other filter's."""
    if not own.prepared:
        return {}
    aligned = recipes.aligned(own)
    found = {f"cleaning/{TABLE}": own.corpora.listing(aligned)}
    for run in runs:
        for job in map(own.builder.jobs.__getitem__, run.made_from):
            if isinstance(job, Filter) and job.path not in (aligned, *found.values()):
                step = job.label.rpartition("/")[2].split()[0]
                names = (f"cleaning/{step}{f'-{n}' * (n > 1)}-for-{run.title}.tsv.gz" for n in count(1))
                found[next(name for name in names if name not in found)] = job.path
    return found
