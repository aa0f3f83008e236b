"""How a worker gets its task and gives its answer: as JSON files in the folder where it starts."""

import fcntl
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

Task = SimpleNamespace
LOCK = "SEMAUG_BENCHMARK_LOCK"  # the descriptor of the lock that a worker shares from its start


def wait_until_alone() -> None:
    """From here to this worker's end, nothing else runs."""
    fcntl.flock(int(os.environ[LOCK]), fcntl.LOCK_EX)


def take_turns() -> None:
    """Let a worker that waits go first, and then be alone again."""
    fcntl.flock(int(os.environ[LOCK]), fcntl.LOCK_UN)
    time.sleep(0.1)
    wait_until_alone()


def serve(worker: Callable[[Task], object]) -> None:
    task = Task(**json.loads(Path("task.json").read_text()))
    Path("answer.json").write_text(json.dumps(worker(task)))
