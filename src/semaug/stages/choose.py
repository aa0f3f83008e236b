"""Choosing the best of several models."""

import logging

from semaug.jobs.train import Choose
from semaug.jobs.workspace import Results, Workspace
from semaug.settings.section import METRIC_NAMES, merit
from semaug.store.records import record
from semaug.store.spares import link_tree

log = logging.getLogger(__name__)


def choose(job: Choose, space: Workspace) -> Results:
    """The first of equals wins. Its folders and its results are passed on."""
    scores = [record(validated).results[job.metric] for validated in job.validated]
    best = max(scores, key=lambda score: merit(score, job.metric))
    winner = job.models[scores.index(best)]
    for folder in filter(lambda path: path.is_dir(), winner.iterdir()):
        link_tree(folder, space.out / folder.name)
    score = f"{best:.1f} {METRIC_NAMES[job.metric]}"
    log.info(f"{job.label}: chose {record(winner).results['label']}, with {score} on validation data")
    return record(winner).results
