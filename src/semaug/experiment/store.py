"""Where things lie, relative to the working folder, and how to tell that an artefact is whole."""

import os
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from semaug.files import read_json

RESULTS = Path("results")
STORE = RESULTS / "store"
RECORD = "artefact.json"  # in every artefact: its files, parents, settings, versions, hardware, time and counts
BESIDE = {"jobs": ".json", "logs": ".log", "locks": ".lock", "work": "", "spares": "", "tensorboard": ""}
CACHES = {
    "XDG_CACHE_HOME": "",
    "MPLCONFIGDIR": "matplotlib",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "CUDA_CACHE_PATH": "cuda",
}


def workflow_folder() -> Path:
    """A wheel carries the workflow inside the package. An editable install finds it at the root of the clone."""
    package = Path(__file__).resolve().parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def beside(kind: str, artefact: Path) -> Path:
    """The path of something that belongs to an artefact without being part of it, such as its log."""
    return STORE / kind / artefact.parent.name / (artefact.name + BESIDE[kind])


def record(artefact: Path) -> dict[str, Any]:
    return dict(read_json(artefact / RECORD))


def running(artefact: Path) -> bool:
    if not (lock := beside("locks", artefact)).exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def keep_caches_here() -> None:
    """Homes have quotas, so libraries cache under the store, or under XDG_CACHE_HOME if the user has set it."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or (STORE / "cache").resolve())
    for variable, folder in CACHES.items():
        os.environ[variable] = os.environ.get(variable) or str(root / folder)
