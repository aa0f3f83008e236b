"""semaug's searches, from ids to ids."""

import math
import time
from typing import Any

import numpy as np
import torch

from benchmarks.workers.task import Task, serve, take_turns, wait_until_alone
from semaug.data.ragged import Ragged
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.stepper import Stepper
from semaug.ops.devices import keep_freed_memory
from semaug.pretrained.opening import open_translator
from semaug.settings.decoding import Beam, Sample

COMPILING = 256  # lines that are decoded beside other workers, and so must take little memory


def fix_length(steps: int) -> None:
    begin = Stepper.__init__

    def limited(stepper: Stepper, *given: Any, **named: Any) -> None:
        begin(stepper, *given, **named)
        stepper.limits.fill_(steps)

    Stepper.__init__ = limited


def measure(task: Task) -> object:
    keep_freed_memory()
    torch.set_num_threads(task.threads)
    if task.fixed:
        fix_length(task.max_steps)
    translator = open_translator(task.model, task.device, task.precision, graphs=True)
    sentences = Ragged.of(task.sentences)

    method = {
        "greedy": Sample(hbar=math.inf, samples=1),
        "sample": Sample(samples=task.samples),
        "beam": Beam(beam=task.beam, length_penalty=task.alpha),
    }[task.search]

    def search(part: Ragged) -> Hypotheses:
        return translator.generate_ids(part, np.arange(len(part)), method)

    if task.search == "greedy":
        return search(sentences).ids.tolist()
    search(sentences.take(np.arange(min(task.warm_up, COMPILING))))
    wait_until_alone()
    search(sentences.take(np.arange(task.warm_up)))
    trials = []
    for _ in range(task.passes):
        if task.in_turns:
            take_turns()
        began = time.perf_counter()
        found = search(sentences)
        seconds = time.perf_counter() - began
        trials.append({"tokens": len(found.ids.ids), "seconds": seconds})
    return trials


if __name__ == "__main__":
    serve(measure)
