"""Replaying a function as a CUDA graph."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import torch
from torch import Tensor

TOLERANCE = 0.05  # of the change that a call makes, for products in bfloat16


class CaptureError(RuntimeError):
    """A function could not be recorded. None of its work was done, and no earlier graph may be replayed."""


class Graphs:
    """Functions that run one at a time and keep nothing between runs, so that their graphs can share memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()
        self.first: torch.cuda.CUDAGraph | None = None  # a pool cannot be used again once all its graphs are gone

    def of(self, function: Callable[[], None], state: Sequence[Tensor] = ()) -> "Graphed":
        return Graphed(function, self, state)

    def quickly(self, function: Callable[[], None]) -> "Graphed":
        return QuicklyGraphed(function, self, ())


class Graphed:
    """A function that is replayed as a graph. It must read and write only tensors that stay in place.

    The first calls do their work eagerly. The next is recorded, and from then on the record is replayed.
    Given all the `state` that it changes, the record must first do to that state what the function does.
    """

    EAGER_CALLS = 3  # in which kernels are compiled and tuned, and the optimiser makes its state

    def __init__(self, function: Callable[[], None], graphs: Graphs, state: Sequence[Tensor]) -> None:
        self._function, self._state = function, state
        self._calls = 0
        self._graphs, self._stream = graphs, graphs.stream
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= self.EAGER_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            try:
                with torch.cuda.stream(self._stream):
                    self._function()
            finally:
                torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._calls == self.EAGER_CALLS + 1:
            self._capture()
            if self._state:
                self._check()
        self._graph.replay()

    def _check(self) -> None:
        before, after = [tensor.to("cpu", copy=True) for tensor in self._state], []
        for run in (self._function, self._graph.replay):
            run()
            after.append([tensor.to("cpu", copy=True) for tensor in self._state])
            for tensor, saved in zip(self._state, before, strict=True):
                tensor.copy_(saved)
        for start, eager, replayed in zip(before, *after, strict=True):
            error, change = ((eager - other).nan_to_num().norm() for other in (replayed, start))
            if error > TOLERANCE * change:
                raise CaptureError("replaying it gave other weights than running it")

    def _capture(self) -> None:
        """Record the function. A failure may leave torch on its stream, and the generator in its mode for capturing."""
        before = torch.cuda.current_stream()
        try:
            with self._recording():
                self._function()
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            torch.cuda.set_stream(before)
            generator = torch.cuda.default_generators[torch.cuda.current_device()]
            generator.graphsafe_set_state(generator.clone_state())
            raise CaptureError(str(error)) from error
        self._graphs.first = self._graphs.first or self._graph

    def _recording(self) -> AbstractContextManager[object]:
        return torch.cuda.graph(self._graph, pool=self._graphs.pool, stream=self._stream)


class QuicklyGraphed(Graphed):
    """A function that is replayed only some dozen times. Its recording neither waits nor empties the allocator."""

    EAGER_CALLS = 1

    @contextmanager
    def _recording(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._graph.capture_begin(pool=self._graphs.pool, capture_error_mode="thread_local")
            try:
                yield
            finally:
                self._graph.capture_end()
