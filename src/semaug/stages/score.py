"""Scoring a stored translation by a metric that is computed only on request."""

import logging

from semaug.data.prepared import Prepared
from semaug.evaluation.comet import comet_scores
from semaug.evaluation.held_out import HeldOut
from semaug.files import write_json
from semaug.jobs.evaluate import Score, ScoreComet
from semaug.jobs.workspace import Results, Workspace
from semaug.settings.section import METRIC_NAMES
from semaug.text.lines import read_lines

log = logging.getLogger(__name__)


def score(job: Score, space: Workspace) -> Results:
    segments = [segment for dataset in job.texts for segment in dataset.segments()]
    text, lines = (
        HeldOut.of(segments, Prepared(job.prepared).codec(1)),
        list(read_lines(job.translation / "translation.txt")),
    )
    if isinstance(job, ScoreComet):
        options = {"identity": job.identity, "device": job.device, "threads": space.threads}
        [found], gpu = comet_scores(job.comet, text, [lines], **options)
        space.cost.hardware, space.cost.gpus = gpu or "CPU", int(bool(gpu))
    else:
        found = text.scored(lines, [job.metric])
    write_json(space.out / "statistics.json", found.statistics, indent=None)
    log.info(f"{job.label} on {job.texts[0].corpus.path}: {METRIC_NAMES[job.metric]} {found.scores[job.metric]:.1f}")
    return found.scores
