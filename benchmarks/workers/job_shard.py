"""A workflow's sampling job, from opening the model to a stored shard, and the same lines from ids to ids."""

import time
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.workers.task import Task, serve, wait_until_alone
from semaug.jobs.kinds import load_job
from semaug.ops.devices import keep_freed_memory
from semaug.runner.build import build
from semaug.stages.generate import text_of
from semaug.stages.runtime import open_models


def measure(task: Task) -> dict[str, float]:
    keep_freed_memory()
    with chdir(task.folder):
        job = load_job(Path(task.artefact))
        translator, (ids, lines) = open_models(job, job.teachers, job.side), text_of(job)
        blocks = np.split(np.arange(len(lines)), range(job.block, len(lines), job.block))

        def bare(chosen: list[np.ndarray]) -> float:
            began = time.perf_counter()
            for block in chosen:
                translator.generate_ids(ids.take(block), lines[block], job.method)
            return time.perf_counter() - began

        bare([blocks[0][: task.warm_up]])
        wait_until_alone()
        seconds, began = bare(blocks), time.perf_counter()
        build(job.path, task.threads, int(task.device == "cuda"))
        return {"lines": len(lines), "bare": seconds, "whole": time.perf_counter() - began}


if __name__ == "__main__":
    serve(measure)
