"""Running commands and workers, with their time and memory."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import Any

import psutil

from benchmarks.options import ROOT, Options
from benchmarks.table import Failed

POLL_SECONDS = 0.1
NOWHERE = Path(os.devnull)


def script(name: str) -> Path:
    """A command that is installed beside this Python."""
    return Path(sysconfig.get_path("scripts")) / name


def run(
    command: Sequence[object],
    folder: Path = ROOT,
    stdin: Path = NOWHERE,
    stdout: Path = NOWHERE,
    environment: Mapping[str, str] | None = None,
) -> float:
    """The wall time of a command, in seconds."""
    words, variables = list(map(str, command)), {**os.environ, **(environment or {})}
    with stdin.open("rb") as reads, stdout.open("wb") as writes, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        status = subprocess.call(words, cwd=folder, stdin=reads, stdout=writes, stderr=errors, env=variables)
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            print(*errors.read().decode(errors="replace").splitlines()[-30:], sep="\n", file=sys.stderr)
            raise Failed(f"`{' '.join([Path(words[0]).name, *words[1:3]])}` ended with status {status}")
    return seconds


def work(
    options: Options,
    worker: str,
    task: Mapping[str, object],
    python: Path = Path(sys.executable),
    environment: Mapping[str, str] | None = None,
) -> Any:
    """Have a module of `benchmarks.workers` do a task in a fresh process, and return its answer."""
    print(f"  {worker}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        folder = Path(name)
        whole = {"device": options.device, "threads": options.threads, **task}
        (folder / "task.json").write_text(json.dumps(whole, default=str))
        variables = {"OMP_NUM_THREADS": str(options.threads), "PYTHONPATH": str(ROOT), **(environment or {})}
        run([python, "-m", f"benchmarks.workers.{worker}"], folder, environment=variables)
        return json.loads((folder / "answer.json").read_text())


@contextmanager
def watch_memory() -> Iterator[list[int]]:
    """Sample the bytes that all our descendants hold together, leaving mapped files aside. Linux only."""
    samples: list[int] = []
    done = Event()

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            samples.append(sum(_own_bytes(child.pid) for child in psutil.Process().children(recursive=True)))

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield samples
        finally:
            done.set()
        watching.result()


def _own_bytes(pid: int) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                return int(line.split()[1]) * 1024
    return 0
