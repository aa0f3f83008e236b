"""Run semaug and its peers on the same machine, model shape, precision and data, and print ratios.

A missed target is a result. The exit status is 1 only if a row failed. The rows are:
"""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from threading import Lock

import torch

from benchmarks import peers
from benchmarks.options import Options, parse
from benchmarks.processes import together
from benchmarks.rows import commands, decoding, jobs, scale, text, training
from benchmarks.table import HEAD, Failed, Result, Skipped, markdown
from semaug.errors import SemaugError
from semaug.files import write_json

ROWS: dict[str, Callable[[Options], Iterator[Result]]] = {
    "train-base": training.base,
    "train-best": training.best_batch,
    "train-big": training.big,
    "train-tiny": training.tiny,
    "train-recipe": training.recipe,
    "train-scn": training.scn,
    "train-lstm": training.lstm,
    "decode-fixed": decoding.fixed,
    "decode-trained": decoding.trained,
    "one-line": decoding.one_line,
    "job-train": jobs.training,
    "job-shard": jobs.shard,
    "neighbour": commands.neighbour,
    "text": text.to_ids,
    "commands": commands.wall_times,
    "scale-prepare": scale.prepare,
    "scale-synthesize": scale.synthesize,
}
GPU_ROWS = (
    "train-base",
    "train-best",
    "train-tiny",
    "train-recipe",
    "decode-fixed",
    "decode-trained",
    "one-line",
    "job-train",
    "job-shard",
)
# These time whole commands or need all of a GPU's memory, so they never run beside another row.
SOLITARY = ("neighbour", "scale-prepare", "scale-synthesize", "text", "commands", "train-big")


def main() -> int:
    listing = (f"{' *'[name in GPU_ROWS]} {name:18}{row.__doc__}" for name, row in ROWS.items())
    with tempfile.TemporaryDirectory(prefix="semaug-benchmarks-") as scratch:
        options = parse(ROWS, GPU_ROWS, "\n".join([__doc__, *listing]), Path(scratch))
        if options.gpu and not torch.cuda.is_available():
            raise SystemExit(f"--device is cuda, but torch {torch.__version__} sees no GPU")
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])  # every child inherits it
        report = Report(options)
        sound = together(options, *(partial(report.run, name) for name in options.rows if name not in SOLITARY))
        sound += [report.run(name) for name in options.rows if name in SOLITARY]
    print("\n" + "; ".join(f"{key}: {value}" for key, value in _setting(options).items()))
    return int(not all(sound))


class Report:
    """Prints and saves each result as it comes."""

    def __init__(self, options: Options) -> None:
        self._options, self._began, self._lock = options, time.monotonic(), Lock()
        self._results: list[dict[str, object]] = []
        print(HEAD, flush=True)

    def run(self, name: str) -> bool:
        """Whether the row ran without a failure."""
        try:
            for result in ROWS[name](self._options):
                self._add(replace(result, target=None) if self._options.quick else result)
        except Skipped as reason:
            self._add(Result(name, note=f"skipped: {reason}"))
        except Exception as error:
            if not isinstance(error, Failed | SemaugError):
                traceback.print_exc()
            self._add(Result(name, note=f"failed: {error}"))
            return False
        return True

    def _add(self, result: Result) -> None:
        with self._lock:
            print(markdown(result), flush=True)
            more = {"ratio": result.ratio, "verdict": result.verdict, "after_seconds": time.monotonic() - self._began}
            self._results.append(asdict(result) | more)
            write_json(
                self._options.json, _setting(self._options) | {"arguments": sys.argv[1:], "results": self._results}
            )


def _setting(options: Options) -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "CPU")
    gpu = f"{torch.cuda.get_device_name()}, " if options.gpu else ""
    theirs = ", ".join(f"{name} {number}" for name, number in sorted(peers.versions(options.peers).items()))
    return {
        "hardware": f"{gpu}{processor}, {options.threads} threads",
        "semaug": f"{version('semaug')}, torch {torch.__version__}",
        "peers": theirs or "not installed",
        "sizes": "quick, so no measurement" if options.quick else "full",
    }


if __name__ == "__main__":
    sys.exit(main())
