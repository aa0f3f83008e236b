"""One side of a packed batch."""

from typing import NamedTuple

import torch
from torch import Tensor


class Rows(NamedTuple):
    tokens: Tensor  # [rows, width]
    segments: Tensor  # a sentence's number within its row, from 1; 0 is padding
    positions: Tensor  # within the sentence, from 0

    @staticmethod
    def of(planes: Tensor) -> "Rows":
        """From [rows, 3, width]."""
        return Rows(*planes.long().unbind(1))

    def members(self, slots: int) -> Tensor:
        """[rows, slots, width]: whether a position belongs to a slot."""
        return self.segments[:, None, :] == torch.arange(slots, device=self.segments.device)[:, None]

    def means(self, states: Tensor, slots: int) -> Tensor:
        """[rows, slots, ·]: the mean of each sentence's `states`."""
        members = self.members(slots)
        return (members / members.sum(-1, keepdim=True).clamp(min=1)).to(states.dtype) @ states

    def sums(self, values: Tensor, slots: int) -> Tensor:
        """[rows, slots], from a number for each position."""
        return (self.members(slots) * values[:, None]).sum(-1)

    def spread(self, values: Tensor) -> Tensor:
        """Give each position the one of `values` [rows, slots, ·] that belongs to its sentence."""
        return values.gather(1, self.segments[..., None].expand(-1, -1, values.shape[2]))

    def sentences(self, slots: int) -> Tensor:
        """[rows, slots]: which slots hold a sentence."""
        numbers = torch.arange(slots, device=self.segments.device)
        return (numbers > 0) & (numbers <= self.segments.amax(1, keepdim=True))
