"""The negative log-likelihood of targets under teacher forcing."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from semaug.data.ragged import Ragged
from semaug.decoding.batching import one_a_row
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.rows import Rows
from semaug.ops.linear import linear

BATCH_LOGITS = 1 << 25
BATCH_TOKENS = 1 << 12


@torch.inference_mode()
def mean_nll(network: EncoderDecoder, sources: Ragged, targets: Ragged) -> float:
    """In nats a target token, without label smoothing, and with any latents at their priors' means."""
    total = sum(
        sentence_nlls(network, network.forward(network.read(source, slots=2), source, target).states, target).sum()
        for source, target in batches(network, sources, targets, BATCH_TOKENS)
    )
    return float(total) / int((targets.lengths + 1).sum())


def batches(
    network: EncoderDecoder, sources: Ragged, targets: Ragged, most_tokens: int = BATCH_LOGITS
) -> Iterator[tuple[Rows, Rows]]:
    """Pairs of about one length, one a row."""
    lengths = np.maximum(sources.lengths, targets.lengths) + 1
    waiting, room = (
        np.argsort(-lengths, kind="stable"),
        min(most_tokens, BATCH_LOGITS // max(network.output.weight.shape)),
    )
    while len(waiting):
        size = max(1, room // int(lengths[waiting[0]]))
        batch, waiting = waiting[:size], waiting[size:]
        yield one_a_row(sources.take(batch), network.device), one_a_row(targets.take(batch), network.device)


def sentence_nlls(network: EncoderDecoder, states: Tensor, target: Rows) -> Tensor:
    """[rows], from the decoder's states."""
    real = target.segments > 0
    each = cross_entropy(linear(states[real], *network.output).float(), target.tokens[real], reduction="none")
    return torch.zeros_like(real, dtype=each.dtype).masked_scatter(real, each).sum(1)
