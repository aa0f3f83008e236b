"""Validation during training."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache

import torch

from semaug.data.prepared import Prepared
from semaug.decoding.translator import Translator
from semaug.evaluation.scores import bleu_against
from semaug.jobs.train import Train
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.ops.devices import choose_dtype


def validation(
    job: Train, model: Model[EncoderDecoder], prepared: Prepared, side: int, device: torch.device
) -> Callable[[], float]:
    """A function that gives the greedy BLEU of the model as it is then. Sources and references are tokenised once."""
    judged = deepcopy(model.network).to(device, choose_dtype(job.precision, device, training=False)).eval()
    source = copy(model.source)
    source.encode = cache(model.source.encode)  # type: ignore[method-assign]
    translator = Translator(replace(model, network=judged, source=source), job.engine.cuda_graphs, as_is=True)
    translator.quiet = True
    lines, bleu = prepared.valid(side), bleu_against(prepared.valid(1 - side), model.target.language)

    def validate() -> float:
        judged.load_state_dict(model.network.state_dict())
        return bleu(translator.translate(lines, beam=1))

    return validate
