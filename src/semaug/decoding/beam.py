"""Beam search as in tensor2tensor: of the 2K best extensions, K stay alive and the best K ended are kept."""

import math
from typing import TypeVar

import torch
from torch import Tensor

from semaug.decoding.hypothesis import Hypothesis, collect
from semaug.decoding.stepper import BANNED, Stepper
from semaug.ops.linear import ALIGNMENT
from semaug.text.codec import BOS, EOS, PAD

UNENDED = 1e6  # taken off the score of what the length limit cuts short, so that it only fills empty places

Length = TypeVar("Length", float, Tensor)


def length_penalty(length: Length, alpha: float) -> Length:
    """The divisor of a hypothesis's log-probability. `length` counts EOS."""
    penalty: Length = ((5 + length) / 6) ** alpha
    return penalty


def best_extensions(logits: Tensor, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The log-probabilities, parents and words [sentences, count] of the best extensions of `live`.

    They lie in the `count` blocks of words with the best maxima, so only those are sorted.
    """
    log_probabilities = logits.log_softmax(-1, dtype=torch.float32).unflatten(-1, (-1, ALIGNMENT))
    maxima = (log_probabilities.amax(-1) + live[..., None]).flatten(1)
    blocks = maxima.topk(min(count, maxima.shape[1])).indices
    per_parent = log_probabilities.shape[2]
    inside = _pick(log_probabilities.flatten(1, 2), blocks)
    totals, places = (inside + live.gather(1, blocks // per_parent)[..., None]).flatten(1).topk(count)
    blocks = blocks.gather(1, places // ALIGNMENT)
    return totals, blocks // per_parent, blocks % per_parent * ALIGNMENT + places % ALIGNMENT


def beam_search(stepper: Stepper, alpha: float, keep: int = 1) -> list[list[Hypothesis]]:
    """The `keep` best hypotheses of each sentence, best first. The beam is the stepper's group.

    A sentence is finished once no live hypothesis could still overtake those.
    """
    count, beam, device = len(stepper.sentences), stepper.group, stepper.sentences.device
    ended_tokens = torch.full((count, keep, stepper.max_steps), PAD, device=device)
    ended_scores = torch.full((count, keep), -math.inf, dtype=torch.float64, device=device)
    ended_totals = torch.zeros(count, keep, device=device)
    history = torch.full((count, beam, 1), BOS, device=device)
    live = torch.zeros(count, beam, device=device)
    live[:, 1:] = -math.inf
    while len(rows := stepper.sentences):
        totals, parents, words = best_extensions(stepper.step(history[..., -1]), live, 2 * beam)
        totals = totals.masked_fill(totals < BANNED / 2, -math.inf)
        history = torch.cat([_pick(history, parents), words[..., None]], dim=-1)
        steps, ends = stepper.steps, words == EOS
        at_limit = steps >= stepper.limits

        scores = totals.double() / length_penalty(float(steps), alpha) - UNENDED * ~ends
        scores = scores.masked_fill(~(ends | at_limit[:, None]), -math.inf)
        scores, best = torch.cat([ended_scores[rows], scores], dim=1).sort(descending=True, stable=True)
        best = best[:, :keep]
        candidates = torch.cat([ended_tokens[rows, :, :steps], history[..., 1:]], dim=1)
        ended_tokens[rows, :, :steps] = _pick(candidates, best)
        ended_totals[rows] = torch.cat([ended_totals[rows], totals], dim=1).gather(1, best)
        ended_scores[rows] = scores[:, :keep]

        live, best = totals.masked_fill(ends, -math.inf).topk(beam)
        history = _pick(history, best)
        stepper.reorder(parents.gather(1, best))
        finished = at_limit | (scores[:, keep - 1] >= live[:, 0] / length_penalty(stepper.limits, alpha))
        live = live.masked_fill(finished[:, None], -math.inf)  # it may wait in the batch, but cannot change
        if (stay := stepper.retire(finished)) is not None:
            history, live = history[stay], live[stay]
    return collect(ended_tokens[..., : stepper.steps], ended_totals, torch.zeros_like(ended_totals).long(), None)


def _pick(lists: Tensor, chosen: Tensor) -> Tensor:
    """[sentences, m, n] at the indices [sentences, k] of its middle dimension."""
    return lists.gather(1, chosen[..., None].expand(-1, -1, lists.shape[2]))
