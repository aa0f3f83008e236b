"""Run semaug and its peers on the same machine, model shape, precision and data, and print ratios.

A missed target is a result. The exit status is 1 only if a row failed. The rows are:
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import torch

from benchmarks import peers
from benchmarks.options import Options, parse
from benchmarks.rows import commands, decoding, scale, text, training
from benchmarks.table import Failed, Result, Skipped, markdown
from semaug.errors import SemaugError

ROWS: dict[str, Callable[[Options], Iterator[Result]]] = {
    "train-base": training.base,
    "train-best": training.best_batch,
    "train-big": training.big,
    "train-tiny": training.tiny,
    "train-scn": training.scn,
    "train-lstm": training.lstm,
    "decode-fixed": decoding.fixed,
    "decode-trained": decoding.trained,
    "text": text.to_ids,
    "commands": commands.wall_times,
    "scale-prepare": scale.prepare,
    "scale-synthesize": scale.synthesize,
}


def main() -> int:
    description = "\n".join([__doc__, *(f"  {name:18}{row.__doc__}" for name, row in ROWS.items())])
    results: list[Result] = []
    failed = False
    with tempfile.TemporaryDirectory(prefix="semaug-benchmarks-") as scratch:
        options = parse(ROWS, description, Path(scratch))
        if options.gpu and not torch.cuda.is_available():
            raise SystemExit(f"--device is cuda, but torch {torch.__version__} sees no GPU")
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])  # every child inherits it
        for name in options.rows:
            print(name, file=sys.stderr, flush=True)
            began = time.monotonic()
            try:
                for result in ROWS[name](options):  # one by one, to keep those that come before a failure
                    results.append(replace(result, target=None) if options.quick else result)
            except Skipped as reason:
                results.append(Result(name, note=f"skipped: {reason}"))
            except (Failed, SemaugError) as error:
                results.append(Result(name, note=f"failed: {error}"))
                failed = True
            print(f"  {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)
            if options.json:
                _save(options.json, _setting(options), results)
    print("; ".join(f"{key}: {value}" for key, value in _setting(options).items()), markdown(results), sep="\n\n")
    return int(failed)


def _setting(options: Options) -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "CPU")
    gpu = f"{torch.cuda.get_device_name()}, " if options.gpu else ""
    theirs = ", ".join(f"{name} {number}" for name, number in sorted(peers.versions(options.peers).items()))
    return {
        "hardware": f"{gpu}{processor}, {options.threads} threads",
        "semaug": f"{version('semaug')}, torch {torch.__version__}",
        "peers": theirs or "not installed",
        "peers' malloc": "stock" if options.stock_malloc else "as semaug's",
        "sizes": "quick, so no measurement" if options.quick else "full",
    }


def _save(file: Path, setting: dict[str, str], results: list[Result]) -> None:
    rows = [asdict(result) | {"ratio": result.ratio, "verdict": result.verdict} for result in results]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({**setting, "arguments": sys.argv[1:], "results": rows}, indent=1) + "\n")


if __name__ == "__main__":
    sys.exit(main())
