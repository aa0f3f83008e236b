"""Translating test and validation sets, and scoring the result."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from semaug.data.monolingual import Mono
from semaug.data.prepared import Prepared
from semaug.decoding.translator import Translator
from semaug.evaluation import paraphrases, semantics
from semaug.evaluation.held_out import HeldOut
from semaug.evaluation.robustness import robustness
from semaug.evaluation.scores import Scored
from semaug.files import read_json, write_json
from semaug.jobs.evaluate import Evaluate, Translate, Validate
from semaug.jobs.workspace import Results, Workspace
from semaug.settings.decoding import Search
from semaug.stages.measure import SAMPLES
from semaug.stages.runtime import open_models, set_up
from semaug.text.cleaning import Hashes, overlapping

log = logging.getLogger(__name__)

TRAINING_GROUPS = 500  # of paraphrases, if the validation data has none
SHOWN_GROUPS = 6

Segments = Sequence[tuple[str, list[str]]]


def evaluate(job: Evaluate, space: Workspace) -> Results:
    set_up(job, space)
    translator, segments = open_models(job, [job.model]), list(job.test.segments())
    translator.as_is = job.as_is
    translations, (scores, statistics) = _translate(translator, segments, job.search, job.metrics)
    _write(translations, space)
    write_json(space.out / "statistics.json", statistics, indent=None)
    log.info(f"{job.label} on {job.test.corpus.path}: BLEU {scores['bleu']:.1f}, chrF {scores['chrf']:.1f}")
    prepared = Prepared(job.prepared)
    seen = _seen(
        prepared,
        segments,
        training=[prepared.hashes, *(Mono(path).hashes for path in job.others)],
        validation=[prepared.hash_pairs(zip(prepared.valid(0), prepared.valid(1), strict=True))],
    )
    tally, translator.quiet = dict(translator.tally), True
    pairs = [
        (source, references[0], line)
        for (source, references), line in zip(segments, translations, strict=True)
        if references
    ]
    forms = robustness(translator, pairs, job.search)
    return {**scores, "lines": len(segments), **seen, "tally": tally, "robustness": forms}


def validate(job: Validate, space: Workspace) -> Results:
    """The scores on which systems are chosen, and the paper's analyses of one model."""
    set_up(job, space)
    translator, prepared = open_models(job, [job.model]), Prepared(job.prepared)
    translator.as_is = job.as_is
    segments = [segment for dataset in job.valid for segment in dataset.segments()]
    _, (scores, statistics) = _translate(translator, segments, job.search, job.metrics)
    write_json(space.out / "statistics.json", statistics, indent=None)
    log.info(f"{job.label} on validation data: BLEU {scores['bleu']:.1f}")

    results: Results = {**scores, "lines": len(segments), **_seen(prepared, segments, training=[prepared.hashes])}
    held_out = paraphrases.validation_groups(prepared)
    if groups := held_out or paraphrases.training_groups(prepared, TRAINING_GROUPS):
        lines = iter(
            translator.translate([line for group in groups for line in group.sources], **job.search.model_dump())
        )
        translations = [list(islice(lines, len(group.sources))) for group in groups]
        examples = [
            group._asdict() | {"translations": found} for group, found in zip(groups, translations, strict=True)
        ]
        results["paraphrases"] = paraphrases.consistency(translations) | {
            "groups": len(groups),
            "held_out": bool(held_out),
            "examples": examples[:SHOWN_GROUPS],
        }
    if job.paraphrases and getattr(translator.model.network, "scn", None):
        with semantics.wrong_z(translator.model):
            misled = _translate(translator, segments, job.search, ["bleu"])[1].scores["bleu"]
        results["latent"] = semantics.diagnose(translator.model, read_json(job.paraphrases / SAMPLES))
        results["latent"]["wrong_z"] = misled - scores["bleu"]
        if groups := paraphrases.training_groups(prepared, SHOWN_GROUPS) or held_out[:SHOWN_GROUPS]:
            results["projection"] = semantics.projection(translator.model, groups)
    return results


def translate(job: Translate, space: Workspace) -> Results:
    set_up(job, space)
    translator = open_models(job, [job.model])
    translator.as_is = job.as_is
    sources = [source for dataset in job.valid for source, _ in dataset.segments()]
    _write(translator.translate(sources, **job.search.model_dump()), space)
    return {"lines": len(sources)}


def _translate(
    translator: Translator, segments: Segments, search: Search, metrics: Iterable[str]
) -> tuple[list[str], Scored]:
    translations = translator.translate([source for source, _ in segments], **search.model_dump())
    return translations, HeldOut.of(segments, translator.model.target).scored(translations, metrics)


def _write(translations: Iterable[str], space: Workspace) -> None:
    (space.out / "translation.txt").write_bytes("".join(f"{line}\n" for line in translations).encode())


def _seen(prepared: Prepared, segments: Segments, **data: list[Hashes]) -> Results:
    """How many scored segments share their source or a reference with each kind of `data`, and the share with any."""
    pairs = [(i, line, other) for i, (line, references) in enumerate(segments) for other in references]
    numbers, hashes = np.array([i for i, _, _ in pairs]), prepared.hash_pairs(pair[1:] for pair in pairs)
    seen = {kind: {i for part in parts for i in numbers[overlapping(hashes, part)]} for kind, parts in data.items()}
    counts: Results = {f"seen_in_{kind}": len(found) for kind, found in seen.items()}
    return counts | {"seen_share": len(set().union(*seen.values())) / len(set(numbers))}
