"""What sampling and beam search share: a batch that is stepped until all its sentences have finished."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.stepper import Stepper

State = TypeVar("State", bound=tuple[Tensor, ...])  # a NamedTuple of tensors [sentences, ...]


class Search(ABC, Generic[State]):
    """A way to choose words. It is a frozen dataclass of settings, and equal searches share their graphs."""

    group: int  # the hypotheses that it follows for each sentence

    @property
    @abstractmethod
    def samples(self) -> int:
        """The hypotheses that it returns for each."""

    def most_steps(self, batch: Ints) -> int:
        """The steps that these sentences may need, if that can be more than their sources suggest."""
        return 0

    @abstractmethod
    def begin(self, stepper: Stepper, batch: Ints) -> State:
        """Its state before the first step, for the sentences with these indices."""

    @abstractmethod
    def advance(self, stepper: Stepper, state: State) -> Tensor:
        """Take a step, and say which sentences have finished. Further steps must not change their results.

        It changes `state` in place and never reads a tensor on the host, so it can be replayed as a graph.
        """

    @abstractmethod
    def collect(self, state: State, steps: int) -> Hypotheses: ...


class Batch:
    """Sentences under a search."""

    def __init__(self, search: Search[Any], stepper: Stepper, sentences: Ints) -> None:
        self.search, self.stepper, self.state = search, stepper, search.begin(stepper, sentences)
        self.finished = torch.zeros_like(stepper.limits, dtype=torch.bool)

    def advance(self) -> None:
        self.finished.copy_(self.search.advance(self.stepper, self.state))

    def fix(self) -> list[Tensor]:
        return [self.finished, *self.state, *self.stepper.fix()]

    def retire(self) -> Tensor:
        stay = self.stepper.retire(self.finished)
        self.state, self.finished = self.state._make(one[stay] for one in self.state), self.finished[stay]
        return stay


class Pace(NamedTuple):
    """How a batch is stepped."""

    prepare: Callable[[Batch], tuple[Batch, Callable[[], None]]]  # gives the batch that goes on, and its step
    every: int  # steps between looks at which sentences have finished
    share: float  # they leave together once they are this share of the batch,
    least: int  # if it has more hypotheses than this


PLAIN = Pace(lambda batch: (batch, batch.advance), every=1, share=0.1, least=0)
SPARSE = PLAIN._replace(share=0.7)  # for a decoding in which they take no time


def finish(batch: Batch, pace: Pace) -> Hypotheses:
    """The hypotheses of a batch, after as many steps as it takes."""
    places = torch.arange(len(batch.stepper), device=batch.stepper.device)
    left: list[list[Tensor]] = []  # the places and state of sentences that have finished
    batch, advance = pace.prepare(batch)
    for steps in range(1, batch.stepper.max_steps + 1):
        advance()
        finished = 0 if steps % pace.every else int(batch.finished.sum())
        if finished == len(places):
            break
        if finished >= pace.share * len(places) and len(places) * batch.search.group > pace.least:
            leaving = batch.finished.nonzero()[:, 0]
            left.append([one[leaving] for one in (places, *batch.state)])
            places = places[batch.retire()]
            batch, advance = pace.prepare(batch)
    places, *state = map(torch.cat, zip(*left, [places, *batch.state], strict=True))
    order = places.argsort()
    return batch.search.collect(batch.state._make(one[order] for one in state), steps)
