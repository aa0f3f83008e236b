"""What a search returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semaug.text.codec import EOS, PAD


class Hypothesis(NamedTuple):
    ids: list[int]  # without EOS
    log_probability: float  # of all steps
    steps: int  # EOS included
    drawn: int  # steps at which the entropy reached ħ
    entropies: NDArray[np.float32] = np.zeros(0, np.float32)  # of each step of a sample; none from beam search


def collect(
    tokens: Tensor, log_probabilities: Tensor, drawn: Tensor, entropies: Tensor | None
) -> list[list[Hypothesis]]:
    """The hypotheses in `tokens` and `entropies` [sentences, group, steps]. The tokens are PAD after their end."""
    steps = (tokens != PAD).sum(-1)
    lengths = steps - (tokens == EOS).sum(-1)
    columns = [column.tolist() for column in (tokens, lengths, log_probabilities, steps, drawn)]
    rows = np.zeros((*steps.shape, 0), np.float32) if entropies is None else entropies.cpu().numpy()
    return [
        [
            Hypothesis(ids[:length], total, taken, draws, row[:taken])
            for ids, length, total, taken, draws, row in zip(*sentence, strict=True)
        ]
        for sentence in zip(*columns, rows, strict=True)
    ]
