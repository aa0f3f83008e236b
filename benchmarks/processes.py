"""Running commands and workers, with their time and memory.

One lock on a file keeps the machine quiet for whatever is timed. All that prepares or warms up shares it, and what
is timed holds it alone. Linux lets a new sharer pass those who wait, so warm-ups come first.
"""

import fcntl
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from threading import Event, Lock
from typing import Any, TypeVar

import psutil

from benchmarks.options import ROOT, Options
from benchmarks.table import Failed
from benchmarks.workers.task import LOCK
from semaug.cli.process import KERNEL_CACHES, SPINS

POLL_SECONDS = 0.1
NOWHERE = Path(os.devnull)
AS_A_COMMAND = {"GOMP_SPINCOUNT": str(SPINS), **KERNEL_CACHES}  # the environment of semaug's own workers

T = TypeVar("T")


def script(name: str) -> Path:
    """A command that is installed beside this Python."""
    return Path(sysconfig.get_path("scripts")) / name


def once(function: Callable[..., T]) -> Callable[..., T]:
    """Like `cache`, but a second caller waits for the first."""
    cached, lock = cache(function), Lock()

    @wraps(function)
    def call(*arguments: object) -> T:
        with lock:
            return cached(*arguments)

    return call


def together(options: Options, *calls: Callable[[], T]) -> list[T]:
    with ThreadPoolExecutor(max(1, len(calls)) if options.at_once else 1) as pool:
        return list(pool.map(lambda call: call(), calls))


@contextmanager
def turn(options: Options, alone: bool = False) -> Iterator[int]:
    """Hold the lock, and give its descriptor. Nothing that is timed may start inside."""
    with (options.scratch / "turns").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        try:
            yield lock.fileno()
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)


def run(
    options: Options,
    command: Sequence[object],
    folder: Path = ROOT,
    stdin: Path = NOWHERE,
    stdout: Path = NOWHERE,
    environment: Mapping[str, str] | None = None,
    alone: bool = False,
) -> float:
    """The wall time of a command, in seconds."""
    words = list(map(str, command))
    with (
        turn(options, alone) as lock,
        stdin.open("rb") as reads,
        stdout.open("wb") as writes,
        tempfile.TemporaryFile() as errors,
    ):
        variables = {**os.environ, **(environment or {}), LOCK: str(lock)}
        began = time.perf_counter()
        status = subprocess.call(
            words, cwd=folder, stdin=reads, stdout=writes, stderr=errors, env=variables, pass_fds=[lock]
        )
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            last = errors.read().decode(errors="replace").strip().splitlines()[-30:]
            print(*last, sep="\n", file=sys.stderr)
            name = " ".join([Path(words[0]).name, *words[1:3]])
            raise Failed(f"`{name}` ended with status {status}: {''.join(last[-1:]):.200}")
    return seconds


def work(
    options: Options,
    worker: str,
    task: Mapping[str, object],
    environment: Mapping[str, str] = AS_A_COMMAND,
    paths: Sequence[Path] = (),
    alone: bool = False,
) -> Any:
    """Have a module of `benchmarks.workers` do a task in a fresh process, and return its answer."""
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        folder = Path(name)
        whole = {"device": options.device, "threads": options.threads, **task}
        (folder / "task.json").write_text(json.dumps(whole, default=str))
        path = os.pathsep.join(map(str, filter(None, [ROOT, *paths, os.environ.get("PYTHONPATH")])))
        variables = {"OMP_NUM_THREADS": str(options.threads), "PYTHONPATH": path, **environment}
        command = [sys.executable, "-m", f"benchmarks.workers.{worker}"]
        seconds = run(options, command, folder, environment=variables, alone=alone)
        answer = json.loads((folder / "answer.json").read_text())
        return answer | {"wall": seconds} if alone else answer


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
