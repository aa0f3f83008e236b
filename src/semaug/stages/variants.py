"""Measuring a system's variants, and diagnosing its latents."""

import logging
import math

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.evaluation import latents
from semaug.evaluation.variants import Groups, of_model, of_translators
from semaug.jobs.variants import DRAWS, Diagnose, Vary
from semaug.jobs.workspace import Results, Workspace
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.stages.runtime import open_models, set_up

log = logging.getLogger(__name__)

EXAMPLES = 6
DIAGNOSED_PAIRS = 1_000


def vary(job: Vary, space: Workspace) -> Results:
    """Each way to get K translations of a line from one model."""
    set_up(job, space)
    translator, count = open_models(job, [job.model]), job.variants
    target, translator.as_is = translator.model.target, job.as_is
    segments = [(source, known) for source, known in job.test.segments() if source.strip() and known]
    sources, references = (
        [source for source, _ in segments],
        [list(map(target.reference, known)) for _, known in segments],
    )
    best = translator.nbest(sources, count, max(count, job.search.beam), job.search.length_penalty)
    methods: list[tuple[str, float | None, Groups]] = [("beam", None, best)]
    methods += [("controllable", hbar, translator.sample(sources, hbar, count)) for hbar in job.hbar]
    examples = []
    if translator.has_latents:
        variants = translator.variants(sources, count)
        methods.append(("latents", None, variants))
        examples = [
            {"source": sources[i], "reference": references[i][0], "variants": variants[i]}
            for i in _spread(len(sources), EXAMPLES)
        ]
    return {
        "methods": [
            {"method": method, "hbar": hbar, "variants": count, **of_model(groups, references, target.language)}
            for method, hbar, groups in methods
        ],
        "translators": of_translators(references, target.language),
        "references": max(map(len, references)),
        "examples": examples,
    }


def diagnose(job: Diagnose, space: Workspace) -> Results:
    """On validation data, since settings are chosen by it."""
    set_up(job, space)
    model, prepared = open_models(job, [job.model]).model, Prepared(job.prepared)
    assert isinstance(model.network, EncoderDecoder)
    encoded = zip(map(model.source.encode, prepared.valid(0)), map(model.target.encode, prepared.valid(1)), strict=True)
    pairs = [[ids[: model.max_length] for ids in pair] for pair in encoded if all(pair)]
    sources, targets = (Ragged.of([pairs[i][side] for i in _spread(len(pairs), DIAGNOSED_PAIRS)]) for side in (0, 1))
    results = latents.diagnose(model.network, sources, targets, DRAWS)
    if results["collapsed"]:
        log.warning(
            f"the posterior of {job.model} has collapsed: the decoder ignores its latents. Try model.free_nats."
        )
    return results


def _spread(count: int, most: int) -> range:
    return range(0, count, math.ceil(count / most))
