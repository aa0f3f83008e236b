"""The median seconds from one line of text to its translation, with a model that is open already."""

import time
from statistics import median

import torch

import semaug
from benchmarks.workers.task import Task, serve, wait_until_alone


def measure(task: Task) -> float:
    torch.set_num_threads(task.threads)
    translator = semaug.load(task.model, task.device)

    def seconds(line: str) -> float:
        began = time.perf_counter()
        translator.translate([line])
        return time.perf_counter() - began

    for line in task.lines[::2]:
        seconds(line)
    wait_until_alone()
    return median(map(seconds, task.lines[1::2]))


if __name__ == "__main__":
    serve(measure)
