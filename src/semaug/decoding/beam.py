"""Beam search as in tensor2tensor: of the 2K best extensions, K stay alive and the best K ended are kept."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.search import Search
from semaug.decoding.stepper import BANNED, Stepper
from semaug.ops.candidates import best_extensions
from semaug.text.codec import BOS, EOS, PAD

UNENDED = 1e6  # taken off the score of what the length limit cuts short, so that it only fills empty places

Length = TypeVar("Length", float, Tensor)


def length_penalty(length: Length, alpha: float) -> Length:
    """The divisor of a hypothesis's log-probability. `length` counts EOS."""
    penalty: Length = ((5 + length) / 6) ** alpha
    return penalty


class Beams(NamedTuple):
    live: Tensor  # [sentences, beam]: log-probabilities
    last: Tensor  # and words
    trail: Tensor  # [sentences, beam, steps, 2]: each step's parents and words, from which hypotheses are traced back
    ended: Tensor  # [sentences, N, 5], best first: a score, log-probability and length, and the last parent and word


@dataclass(frozen=True)
class BeamSearch(Search[Beams]):
    """The N best hypotheses of each sentence, best first. It has finished once no live one could overtake those."""

    group: int
    alpha: float
    samples: int = 1

    def begin(self, stepper: Stepper, batch: Ints) -> Beams:
        last = stepper.limits.new_full((len(batch), self.group), BOS)
        live = torch.zeros_like(last, dtype=torch.float32)
        ended = last.new_zeros(len(batch), self.samples, 5, dtype=torch.float64)
        live[:, 1:] = ended[..., 0] = -math.inf
        return Beams(live, last, last.new_zeros(*last.shape, stepper.max_steps, 2, dtype=torch.int32), ended)

    def advance(self, stepper: Stepper, state: Beams) -> Tensor:
        totals, parents, words = best_extensions(stepper.step(state.last), state.live, 2 * self.group)
        totals = totals.masked_fill(totals < BANNED / 2, -math.inf)
        steps, ends, at_limit = stepper.steps.double(), words == EOS, stepper.steps >= stepper.limits

        scores = totals / length_penalty(steps, self.alpha) - UNENDED * ~ends
        scores = scores.masked_fill(~(ends | at_limit[:, None]), -math.inf)
        ended = torch.cat([state.ended, torch.stack([scores, totals, steps.expand_as(scores), parents, words], -1)], 1)
        best = ended[..., 0].argsort(dim=1, descending=True, stable=True)[:, : self.samples, None]
        state.ended.copy_(ended.gather(1, best.expand_as(state.ended)))

        live, best = totals.masked_fill(ends, -math.inf).topk(self.group)
        parents, words = parents.gather(1, best), state.last.copy_(words.gather(1, best))
        state.trail.index_copy_(2, stepper.steps - 1, torch.stack([parents, words], -1).int()[:, :, None])
        stepper.decoding.reorder(parents)
        # What could not win even at the limit is dropped. It ranks below all that could, so it displaces none.
        hopes = live / length_penalty(stepper.limits, self.alpha)[:, None]
        hopeless = at_limit[:, None] | (state.ended[:, -1:, 0] >= hopes)
        state.live.copy_(live).masked_fill_(hopeless, -math.inf)
        state.last.masked_fill_(hopeless, PAD)
        return hopeless[:, 0]

    def collect(self, state: Beams, steps: int) -> Hypotheses:
        trail, ended = state.trail[:, :, :steps].cpu().numpy(), state.ended.cpu()
        lengths, parents, words = np.moveaxis(ended[..., 2:].long().numpy(), -1, 0)
        tokens, sentences = np.full((*lengths.shape, steps), PAD, np.int32), np.arange(len(trail))[:, None]
        for step in reversed(range(steps)):
            earlier = trail[sentences, parents, step]
            before_last = step < lengths - 1
            tokens[..., step] = np.where(before_last, earlier[..., 1], np.where(step < lengths, words, PAD))
            parents = np.where(before_last, earlier[..., 0], parents)
        return Hypotheses.of(torch.from_numpy(tokens), ended[..., 1])
