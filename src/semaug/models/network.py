"""What the decoding engine asks of a model."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semaug.models.rows import Rows
from semaug.ops.linear import ALIGNMENT, linear
from semaug.ops.logits import Logits


def aligned(types: int) -> int:
    return -(-types // ALIGNMENT) * ALIGNMENT


def padded(rows: Tensor) -> Tensor:
    """A row for each type, with zeros up to an aligned number."""
    return torch.cat([rows, rows.new_zeros(aligned(len(rows)) - len(rows), *rows.shape[1:])])


class Output(NamedTuple):
    """The layer from states to logits."""

    weight: Tensor  # [aligned types, width]
    bias: Tensor | None

    def logits(self, states: Tensor, bans: Tensor) -> Tensor:
        return linear(states, self.weight, bans if self.bias is None else bans + self.bias)


class Decoding(ABC):
    """A decoder's memory of a batch, in which each sentence has a group of hypotheses."""

    sparse = False  # whether a step takes no time for hypotheses that have ended

    @abstractmethod
    def step(self, tokens: Tensor, bans: Tensor) -> Logits:
        """The logits [sentences, group, aligned types] of what follows `tokens` [sentences, group], plus `bans`.

        The first tokens are BOS. EOS or PAD marks a hypothesis that has ended, whose logits will not be looked at.
        """

    @abstractmethod
    def reorder(self, parents: Tensor) -> None:
        """Let each hypothesis continue its parent [sentences, group] within the group."""

    @abstractmethod
    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        """Go on with the sentences `stay`, in that order. Only at the places `gaps` is `stay[i]` not `i`."""

    def fix(self) -> list[Tensor]:
        """Give all further steps one shape, and return the tensors that they use. Only if `Network.replayable`."""
        raise NotImplementedError


class Network(nn.Module, ABC):
    """A translation model, as a search sees it. Its ids are those of `text.codec`: PAD, BOS, EOS and UNK come first."""

    positions = 1024  # the most ids that it can read at once
    stretch = 1  # the ids that an output may need for each of its source

    @property
    def placeholders(self) -> int:
        """How many of its last types are placeholders."""
        return 0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        return next(self.parameters()).dtype

    @property
    def replayable(self) -> bool:
        """Whether its decoding can take steps of one shape that change tensors only in place."""
        return False

    @property
    @abstractmethod
    def target_types(self) -> int: ...

    @abstractmethod
    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        """The memory that decoding takes for one source of this length, leaving out the logits."""

    @abstractmethod
    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        """Read `source`, which has one sentence a row, to decode for at most so many steps."""
