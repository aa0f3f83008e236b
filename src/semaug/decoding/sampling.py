"""Controllable sampling: Wei et al. (2020), section 3.2."""

import torch
from torch import Tensor

from semaug.decoding.hypothesis import Hypothesis, collect
from semaug.decoding.stepper import Stepper
from semaug.ops.gate import Chooser
from semaug.text.codec import BOS, EOS, PAD


def sample(stepper: Stepper, noise: Tensor, hbar: float, min_p: float, chooser: Chooser) -> list[list[Hypothesis]]:
    """One sample for each hypothesis of the stepper. `noise` is [sentences, group, steps] of uniforms."""
    tokens = torch.full_like(noise, PAD, dtype=torch.long)
    log_probabilities, entropies = torch.zeros_like(noise[..., 0]), torch.zeros_like(noise)
    drawn = torch.zeros_like(tokens[..., 0])
    last, alive = torch.full_like(drawn, BOS), torch.ones_like(drawn, dtype=torch.bool)
    while len(rows := stepper.sentences):
        step = stepper.steps
        choice = chooser(stepper.step(last), noise[rows, :, step], hbar, min_p)
        tokens[rows, :, step] = last = choice.token.masked_fill(~alive, PAD)
        log_probabilities[rows] += choice.log_probability * alive
        drawn[rows] += choice.drawn & alive
        entropies[rows, :, step] = choice.entropy
        alive = alive & (last != EOS) & (stepper.steps < stepper.limits[:, None])
        if (stay := stepper.retire(~alive.any(1))) is not None:
            last, alive = last[stay], alive[stay]
    return collect(tokens[..., : stepper.steps], log_probabilities, drawn, entropies[..., : stepper.steps])
