"""Translating a test set and scoring it."""

import logging

from semaug.data.prepared import Prepared
from semaug.evaluation.scores import score
from semaug.experiment.jobs import Evaluate
from semaug.stages.artefact import Results, Workspace
from semaug.stages.runtime import open_model, set_up
from semaug.text.cleaning import hash_pairs, overlapping

log = logging.getLogger(__name__)


def evaluate(job: Evaluate, space: Workspace) -> Results:
    set_up(job, space)
    pairs = list(job.test.pairs())
    translator = open_model(job, job.model)
    translations = translator.translate([source for source, _ in pairs], **job.search.model_dump())
    (space.out / "translation.txt").write_bytes("".join(f"{line}\n" for line in translations).encode())
    scores = score(translations, [[target for _, target in pairs]], translator.model.target.language)
    log.info(f"{job.label} on {job.test.corpus.path}: BLEU {scores['bleu']:.1f}, chrF {scores['chrf']:.1f}")
    seen = overlapping(hash_pairs(pairs), Prepared(job.prepared).hashes)
    return {**scores, "lines": len(pairs), "seen_in_training": int(seen.sum())}
