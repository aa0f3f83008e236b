"""Validation during training."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache

import torch

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.decoding.translator import Translator
from semaug.evaluation.likelihood import mean_nll
from semaug.evaluation.scores import against
from semaug.jobs.train import Train
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.ops.devices import choose_dtype


def validation(
    job: Train, model: Model[EncoderDecoder], prepared: Prepared, side: int, device: torch.device
) -> Callable[[], dict[str, float]]:
    """A function that judges the model as it is then: by its loss, and by BLEU and any `metric` of greedy translations.

    It works on a copy and draws nothing, so it changes no training. Sources and references are tokenised once.
    """
    judged = deepcopy(model.network).to(device, choose_dtype(job.precision, device, training=False)).eval()
    source = copy(model.source)
    source.encode = cache(model.source.encode)  # type: ignore[method-assign]
    translator = Translator(replace(model, network=judged, source=source), job.engine.cuda_graphs, as_is=True)
    translator.quiet = True
    lines, references = prepared.valid(side), prepared.valid(1 - side)
    metrics = {name: against(references, model.target.language, name) for name in ("bleu", job.training.judged_by)}
    pairs = zip(map(source.encode, lines), map(model.target.encode, references), strict=True)
    fitting = [pair for pair in pairs if max(map(len, pair)) <= model.max_length]
    sides = [Ragged.of(list(sentences)) for sentences in zip(*fitting, strict=True)]

    def validate() -> dict[str, float]:
        judged.load_state_dict(model.network.state_dict())
        translations = translator.translate(lines, beam=1)
        scores = {name: metric(translations) for name, metric in metrics.items()}
        return scores | ({"valid_nll": mean_nll(judged, *sides)} if fitting else {})

    return validate
