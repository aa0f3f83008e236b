"""Forced decoding: the probability that a model gives to a translation that it did not choose."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semaug.data.ragged import Ints, Ragged, ranks
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.search import Search
from semaug.decoding.stepper import BANNED, Stepper
from semaug.ops.logits import dense
from semaug.text.codec import BOS, EOS, PAD


class Forced(NamedTuple):
    tokens: Tensor  # [sentences, 1, steps], with EOS and then PAD
    last: Tensor  # these two are [sentences, 1]
    totals: Tensor


@dataclass(frozen=True)
class Forcing(Search[Forced]):
    """It follows `targets`. A token that the model may not write, such as UNK, counts as its least probable word."""

    targets: Ragged = field(compare=False)
    group = samples = 1

    def most_steps(self, batch: Ints) -> int:
        return int(self.targets.take(batch).lengths.max()) + 1

    def begin(self, stepper: Stepper, batch: Ints) -> Forced:
        targets, padded = self.targets.take(batch), np.full((len(batch), stepper.max_steps), PAD)
        padded[np.arange(len(batch)).repeat(targets.lengths), ranks(targets.lengths)] = targets.ids
        padded[np.arange(len(batch)), targets.lengths] = EOS
        tokens = torch.from_numpy(padded).to(stepper.device)[:, None]
        return Forced(
            tokens, torch.full_like(tokens[..., 0], BOS), torch.zeros_like(tokens[..., 0], dtype=torch.float32)
        )

    def advance(self, stepper: Stepper, state: Forced) -> Tensor:
        wanted = state.tokens.index_select(2, stepper.steps)
        log_p = dense(stepper.step(state.last)).log_softmax(-1, dtype=torch.float32)
        given = log_p.gather(2, wanted)[..., 0]
        least = torch.threshold_(log_p, BANNED / 2, 0).amin(-1)
        state.last.copy_(wanted[..., 0])
        state.totals.add_(given.maximum(least).masked_fill(state.last == PAD, 0))
        return ((state.last == EOS) | (state.last == PAD))[:, 0]

    def collect(self, state: Forced, steps: int) -> Hypotheses:
        return Hypotheses.of(state.tokens[..., :steps], state.totals)
