"""Controllable sampling: Wei et al. (2020), section 3.2."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.search import Search
from semaug.decoding.stepper import Stepper
from semaug.models.encoder_decoder import LatentDecoding
from semaug.ops.gate import choose
from semaug.ops.noise import branch, uniforms
from semaug.text.codec import BOS, EOS, PAD


class Samples(NamedTuple):
    noise: Tensor  # these three are [sentences, group, steps]
    tokens: Tensor
    entropies: Tensor
    totals: Tensor  # and these [sentences, group]
    last: Tensor
    ended: Tensor


@dataclass(frozen=True)
class Sampling(Search[Samples]):
    """N independent samples of each sentence. With an infinite ħ it is greedy search."""

    keys: Tensor = field(compare=False)  # of each sentence, from which its random numbers follow
    group: int
    hbar: float
    min_p: float = 0
    draw_latents: bool = False

    @property
    def samples(self) -> int:
        return self.group

    def begin(self, stepper: Stepper, batch: Ints) -> Samples:
        keys = branch(self.keys[batch].to(stepper.device), self.group)
        if self.draw_latents and isinstance(stepper.decoding, LatentDecoding):
            stepper.decoding.keys = keys
        noise, last = uniforms(keys, stepper.max_steps), torch.full_like(keys, BOS)
        tokens, totals = torch.full_like(noise, PAD, dtype=torch.int32), noise.new_zeros(keys.shape)
        return Samples(noise, tokens, torch.zeros_like(noise), totals, last, last == EOS)

    def advance(self, stepper: Stepper, state: Samples) -> Tensor:
        step = stepper.steps.clone()
        choice = choose(stepper.step(state.last), state.noise.index_select(2, step)[..., 0], self.hbar, self.min_p)
        state.last.copy_(choice.token).masked_fill_(state.ended, PAD)
        state.tokens.index_copy_(2, step, state.last.int()[..., None])
        state.entropies.index_copy_(2, step, choice.entropy[..., None])
        state.totals.add_(choice.log_probability.masked_fill(state.ended, 0))
        return state.ended.logical_or_((state.last == EOS) | (stepper.steps >= stepper.limits[:, None])).all(1)

    def collect(self, state: Samples, steps: int) -> Hypotheses:
        return Hypotheses.of(state.tokens[..., :steps], state.totals, state.entropies[..., :steps], self.hbar)
