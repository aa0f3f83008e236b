"""Several models that decode as one."""

import math
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from semaug.errors import SemaugError
from semaug.models.folder import Model
from semaug.models.network import Decoding, Network, aligned
from semaug.models.rows import Rows
from semaug.ops.logits import dense


class Ensemble(Network):
    """A network whose probabilities are the mean of its members'. They may differ in shape and kind."""

    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__()
        self.members = cast(Sequence[Network], nn.ModuleList(members))
        self.positions = min(member.positions for member in members)

    @staticmethod
    def of(models: Sequence[Model[Network]], names: Sequence[object]) -> Model[Network]:
        """The ensemble of these models, which must give the same ids to the same text."""
        first = models[0]
        for model, name in zip(models, names, strict=True):
            ours, theirs = ((one.source, one.target, one.network.target_types) for one in (first, model))
            if ours != theirs:
                a, b = (f"{one.source.language} to {one.target.language}" for one in (first, model))
                cause = "their subwords or vocabularies differ" if a == b else f"one translates {a} and the other {b}"
                raise SemaugError(f"{names[0]} and {name} cannot form an ensemble: {cause}")
        network = Ensemble([model.network for model in models])
        return Model(network, first.source, first.target, min(model.max_length for model in models), first.seen)

    @property
    def target_types(self) -> int:
        return self.members[0].target_types

    @property
    def placeholders(self) -> int:
        return self.members[0].placeholders

    @property
    def replayable(self) -> bool:
        return all(member.replayable for member in self.members)

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        logits = group * aligned(self.target_types) * 12  # a member's, on their way into the mean
        return sum(member.sentence_bytes(length, group, steps) + logits for member in self.members)

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return EnsembleDecoding([member.begin(source, group, steps) for member in self.members])


class EnsembleDecoding(Decoding):
    """The members' decodings, kept in step."""

    def __init__(self, members: Sequence[Decoding]) -> None:
        self._members = members

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        each = [dense(member.step(tokens, bans)).log_softmax(-1, dtype=torch.float32) for member in self._members]
        return torch.stack(each).logsumexp(0) - math.log(len(each))

    def reorder(self, parents: Tensor) -> None:
        for member in self._members:
            member.reorder(parents)

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        for member in self._members:
            member.keep(stay, gaps)

    def fix(self) -> list[Tensor]:
        return [tensor for member in self._members for tensor in member.fix()]
