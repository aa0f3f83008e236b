"""The one clock by which every trainer is timed."""

import time
from collections.abc import Callable, Iterable

import torch

from benchmarks.workers.task import Task, wait_until_alone

LEAST_UPDATES = 2


class _Enough(BaseException):
    """Leaves a trainer's loop past its error handlers, and before it validates or saves."""


class Meter:
    """A trainer calls `tick` after each update. All the time between ticks counts, reading data included."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._updates = -task.warm_up
        self._tokens = self._parameters = 0
        self._began = 0.0

    def measure(self, train: Callable[[], object]) -> dict[str, float]:
        try:
            train()
        except _Enough as enough:
            [seconds] = enough.args
            return {"tokens": self._tokens, "updates": self._updates, "seconds": seconds, "weights": self._parameters}
        raise RuntimeError("the trainer stopped before it had been measured")

    def tick(self, real_tokens: int, parameters: Callable[[], Iterable[torch.Tensor]]) -> None:
        """`real_tokens` counts target words and EOS, and no padding."""
        self._updates += 1
        if self._updates == 1 - self._task.warm_up:  # it has compiled; the rest of the warm-up is alone
            wait_until_alone()
        if self._updates == 0:
            self._parameters = sum(weights.numel() for weights in parameters() if weights.requires_grad)
            self._began = self._now()
        elif self._updates > 0:
            self._tokens += real_tokens
            if self._updates >= LEAST_UPDATES and time.perf_counter() - self._began >= self._task.seconds:
                raise _Enough(self._now() - self._began)

    def _now(self) -> float:
        if self._task.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()
