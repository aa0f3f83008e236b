"""The peers' own environment."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from benchmarks.options import ROOT, Options
from benchmarks.processes import run, work
from benchmarks.table import Failed

PACKAGES = ("torch", "ctranslate2", "eole", "sockeye")
# What `keep_freed_memory` does for semaug. A peer's user could export these, so they count as its settings.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 28), "MALLOC_MMAP_THRESHOLD_": str(1 << 28)}


def versions(folder: Path) -> dict[str, str]:
    found = distributions(path=[str(site) for site in folder.glob("lib/python*/site-packages")])
    return {package.name: package.version for package in found if package.name in PACKAGES}


def peer_work(
    options: Options, worker: str, task: Mapping[str, object], environment: Mapping[str, str] | None = None
) -> Any:
    variables = {**({} if options.stock_malloc else MALLOC), **(environment or {})}
    return work(options, worker, task, _python(options.peers), variables)


@cache
def _python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if len(versions(folder)) < len(PACKAGES):
        if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
            raise Failed(f"--peers: {folder} is neither empty nor a virtual environment")
        print(f"  installing the peers into {folder}", file=sys.stderr, flush=True)
        run([sys.executable, "-m", "venv", folder])
        install = [python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt"]
        run([*install, "--requirement", ROOT / "benchmarks/peers.txt"])
        run([*install, "--no-deps", "--requirement", ROOT / "benchmarks/peers-no-deps.txt"])
    return python
