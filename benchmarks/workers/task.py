"""How a worker gets its task and gives its answer: as JSON files in the folder where it starts."""

import json
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

Task = SimpleNamespace


def serve(worker: Callable[[Task], object]) -> None:
    task = Task(**json.loads(Path("task.json").read_text()))
    Path("answer.json").write_text(json.dumps(worker(task)))
