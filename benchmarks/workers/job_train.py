"""A workflow's training job, and the seconds that its updates alone would take."""

import time
from contextlib import chdir
from pathlib import Path

import torch

from benchmarks.workers.task import Task, serve
from semaug.runner.build import build
from semaug.training.monitor import Monitor


def measure(task: Task) -> dict[str, float]:
    """Updates are timed over the second half of the stretch between the first two validations."""
    first, last = task.validate_every * 3 // 2, task.validate_every * 2
    numbers, times = iter(range(1, task.updates + 1)), []

    def advance(_: Monitor) -> None:
        if next(numbers) in (first, last):
            if task.device == "cuda":
                torch.cuda.synchronize()
            times.append(time.perf_counter())

    Monitor.advance = advance
    with chdir(task.folder):
        build(Path(task.artefact), task.threads, int(task.device == "cuda"))
    return {"updating": (times[1] - times[0]) / (last - first) * task.updates}


if __name__ == "__main__":
    serve(measure)
