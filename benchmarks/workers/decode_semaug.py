"""semaug's searches, from ids to ids."""

import math
import time
from typing import Any

import numpy as np
import torch

from benchmarks.workers.task import Task, serve
from semaug.data.ragged import Ragged
from semaug.decoding.batching import decode
from semaug.decoding.beam import beam_search
from semaug.decoding.hypothesis import Hypothesis
from semaug.decoding.stepper import Stepper
from semaug.ops.devices import keep_freed_memory
from semaug.pretrained.opening import open_translator
from semaug.settings.decoding import Sample

TRIALS = 2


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
    translator = open_translator(task.model, task.device, task.precision, task.compiled)
    sentences = Ragged.of(task.sentences)

    def search(part: Ragged) -> list[list[Hypothesis]]:
        if task.search == "beam":
            return decode(translator.model.network, part, task.beam, lambda step, _: beam_search(step, task.alpha))
        sampling = Sample(hbar=math.inf, samples=1) if task.search == "greedy" else Sample(samples=task.samples)
        return translator.sample_ids(part, np.arange(len(part)), sampling)

    if task.search == "greedy":
        return [best.ids for [best] in search(sentences)]
    search(sentences.take(np.arange(task.warm_up)))
    trials = []
    for _ in range(TRIALS):
        began = time.perf_counter()
        groups = search(sentences)
        seconds = time.perf_counter() - began
        trials.append({"tokens": sum(len(one.ids) for group in groups for one in group), "seconds": seconds})
    return trials


if __name__ == "__main__":
    serve(measure)
