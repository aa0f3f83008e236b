"""Measuring a reverse model's sources for the validation targets."""

import math
from dataclasses import replace

import numpy as np

from semaug.data.prepared import Prepared
from semaug.decoding.hypotheses import Hypothesis
from semaug.decoding.translator import Translator
from semaug.evaluation.diversity import diversity
from semaug.files import write_json
from semaug.jobs.generate import Measure, Measured
from semaug.jobs.workspace import Workspace
from semaug.settings.decoding import Beam
from semaug.stages.runtime import open_models, set_up

EXAMPLES = 8
BINS_A_NAT = 4
SAMPLES = "samples.json"  # each real source, with its samples

Token = tuple[str, float | None, bool]


def measure(job: Measure, space: Workspace) -> Measured:
    set_up(job, space)
    prepared, translator, method = Prepared(job.prepared), open_models(job, job.teachers, 1), job.method
    pairs = [pair for pair in zip(prepared.valid(0), prepared.valid(1), strict=True) if all(map(str.strip, pair))]
    real, targets = [source for source, _ in pairs], [target for _, target in pairs]
    found = translator.generate(targets, method)
    if isinstance(method, Beam):  # a beam of one is greedy sampling, which has entropies
        found = replace(found, entropies=found.entropies.take(np.arange(found.facts.size), limit=0))
    in_form = prepared.codec(0).reference  # a model from elsewhere knows nothing of lower case
    samples = [list(map(in_form, group)) for group in translator.texts(found)]
    write_json(space.out / SAMPLES, dict(zip(real, samples, strict=True)))
    steps, drawn = (int(found.facts[name].sum()) for name in ("steps", "drawn"))
    entropies, shown = found.entropies.ids, np.arange(0, len(pairs), math.ceil(len(pairs) / EXAMPLES))
    return Measured(
        method=method,
        **diversity(samples, real, prepared.languages[0]),
        sampled_share=drawn / max(1, steps),
        entropies={"bins_a_nat": BINS_A_NAT, "counts": np.bincount((entropies * BINS_A_NAT).astype(int)).tolist()},
        examples=[
            {
                "target": targets[i],
                "real": real[i],
                "samples": [_tokens(translator, one, method.hbar or 0) for one in group],
            }
            for i, group in zip(shown, found.take(shown), strict=True)
        ],
    )


def _tokens(translator: Translator, sample: Hypothesis, hbar: float) -> list[Token]:
    """The text that each step adds, its entropy, and whether it was drawn. The last step may add only the end."""
    whole, done = translator.model.target.decode(sample.ids), 0
    if not sample.entropies:
        return [(whole, None, False)]
    tokens: list[Token] = []
    for step, entropy in enumerate(sample.entropies, 1):
        text = translator.model.target.decode(sample.ids[:step])
        end = max(done, len(text)) if whole.startswith(text) else done  # a piece may be part of a character
        tokens.append((whole[done:end], round(entropy, 2), bool(np.float32(entropy) >= hbar)))
        done = end
    return tokens
