"""Measuring a reverse model's sources for the validation targets."""

import math

import numpy as np

from semaug.data.prepared import Prepared
from semaug.decoding.hypothesis import Hypothesis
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
    groups = translator.generate(targets, method)
    if isinstance(method, Beam):  # a beam of one is greedy sampling, which has entropies
        groups = [[one._replace(entropies=one.entropies[:0]) for one in group] for group in groups]
    in_form = prepared.codec(0).reference  # a model from elsewhere knows nothing of lower case
    samples = [[in_form(translator.text(one)) for one in group] for group in groups]
    write_json(space.out / SAMPLES, dict(zip(real, samples, strict=True)))
    steps, drawn = (sum(getattr(one, name) for group in groups for one in group) for name in ("steps", "drawn"))
    entropies = np.concatenate([one.entropies for group in groups for one in group])
    return Measured(
        method=method,
        **diversity(samples, real, prepared.languages[0]),
        sampled_share=drawn / max(1, steps),
        entropies={"bins_a_nat": BINS_A_NAT, "counts": np.bincount((entropies * BINS_A_NAT).astype(int)).tolist()},
        examples=[
            {
                "target": targets[i],
                "real": real[i],
                "samples": [_tokens(translator, one, method.hbar or 0) for one in groups[i]],
            }
            for i in range(0, len(pairs), math.ceil(len(pairs) / EXAMPLES))
        ],
    )


def _tokens(translator: Translator, sample: Hypothesis, hbar: float) -> list[Token]:
    """The text that each step adds, its entropy, and whether it was drawn. The last step may add only the end."""
    if not len(sample.entropies):
        return [(translator.text(sample), None, False)]
    whole, done = translator.text(sample), 0
    tokens: list[Token] = []
    for step, entropy in enumerate(sample.entropies, 1):
        text = translator.model.target.decode(sample.ids[:step])
        end = max(done, len(text)) if whole.startswith(text) else done  # a piece may be part of a character
        tokens.append((whole[done:end], round(float(entropy), 2), bool(entropy >= hbar)))
        done = end
    return tokens
