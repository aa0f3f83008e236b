"""What a search returns."""

from typing import NamedTuple

from torch import Tensor

from semaug.text.codec import EOS, PAD


class Hypothesis(NamedTuple):
    ids: list[int]  # without EOS
    log_probability: float  # of all steps
    steps: int  # EOS included
    drawn: int  # steps at which the entropy reached ħ


def collect(tokens: Tensor, log_probabilities: Tensor, drawn: Tensor) -> list[list[Hypothesis]]:
    """From `tokens` [sentences, group, steps], which hold PAD after their end."""
    steps = (tokens != PAD).sum(-1)
    lengths = steps - (tokens == EOS).sum(-1)
    columns = (tokens, lengths, log_probabilities, steps, drawn)
    return [
        [Hypothesis(ids[:length], *rest) for ids, length, *rest in zip(*sentence, strict=True)]
        for sentence in zip(*(column.tolist() for column in columns), strict=True)
    ]
