"""Where things lie, relative to the working folder."""

import os
from pathlib import Path

from filelock import FileLock, Timeout

RESULTS = Path("results")
STORE = RESULTS / "store"
CARD = "README.md"  # of a model folder in the view, and of an export
RECORD = "artefact.json"
BESIDE = {"jobs": ".json", "logs": ".log", "locks": ".lock", "work": "", "spares": "", "tensorboard": ""}
CACHES = {
    "XDG_CACHE_HOME": "",
    "MPLCONFIGDIR": "matplotlib",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "CUDA_CACHE_PATH": "cuda",
}


def beside(kind: str, artefact: Path) -> Path:
    """The path of something that belongs to an artefact without being part of it, such as its log."""
    return STORE / kind / artefact.parent.name / (artefact.name + BESIDE[kind])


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
