"""Decoding steps that are replayed as CUDA graphs."""

import logging
from collections.abc import Callable, Hashable

import numpy as np
import torch
from torch import Tensor

from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.search import PLAIN, Batch, Pace
from semaug.ops.compiling import without_graphs
from semaug.ops.graphs import CaptureError, Graphs

log = logging.getLogger(__name__)

SMALL = 1_024  # hypotheses. Below this a step takes no less time, so finished sentences stay
KEPT, KEPT_BYTES = 64, 1 << 24  # the graphs that wait for a later batch, and the most memory that each may hold

Step = Callable[[], None]


class Replays:
    """The graphs of one network. A small batch's graph is kept, and a later batch of its shape moves into it."""

    def __init__(self) -> None:
        self._graphs = Graphs()
        self._kept: dict[Hashable, tuple[Batch, Step, list[Tensor]]] = {}
        self._checked: set[type] = set()
        self.pace = Pace(self._replayed, every=4, share=0.5, least=SMALL)

    def check(self, kind: type, probe: Callable[[Pace, int], Hypotheses]) -> None:
        """Before a kind of search is first replayed, `probe` must find with graphs what it finds without.

        It decodes a few sentences in one order or the other, so that its second batch moves into the first's graph.
        """
        if kind in self._checked or self.pace is PLAIN:
            return
        try:
            for shift in (0, 1):
                expected, found = (probe(pace, shift) for pace in (self.pace._replace(prepare=_fixed), self.pace))
                ours, plain = (one.facts["log_probability"] for one in (found, expected))
                if not (np.array_equal(found.ids.ids, expected.ids.ids) and np.allclose(ours, plain, atol=0.01)):
                    raise CaptureError("replaying it gave other translations than running it")
        except CaptureError as error:
            self.give_up(error)
        self._checked.add(kind)

    def give_up(self, error: CaptureError) -> None:
        log.warning(without_graphs(error))
        self.pace, self._kept = PLAIN, {}

    def _replayed(self, batch: Batch) -> tuple[Batch, Step]:
        tensors = batch.fix()
        key = (batch.search, *(tensor.shape for tensor in tensors))
        if key in self._kept:
            batch, step, places = self._kept[key]
            torch._foreach_copy_(places, tensors)
            return batch, step
        step = self._graphs.quickly(batch.advance)
        small = len(batch.stepper) * batch.search.group <= SMALL  # so it never changes its shape
        if small and len(self._kept) < KEPT and sum(one.untyped_storage().nbytes() for one in tensors) <= KEPT_BYTES:
            self._kept[key] = batch, step, tensors
        return batch, step


def _fixed(batch: Batch) -> tuple[Batch, Step]:
    batch.fix()
    return batch, batch.advance
