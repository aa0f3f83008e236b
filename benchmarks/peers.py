"""The peers. CTranslate2 comes with semaug's `export` extra, and the trainers lie in a folder of their own."""

import os
import sys
import sysconfig
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from benchmarks.options import ROOT, Options
from benchmarks.processes import once, run, work
from benchmarks.table import Failed

TRAINERS = {"eole", "sockeye"}
# What `keep_freed_memory` does for semaug. A peer's user could export these, so they count as its settings.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 28), "MALLOC_MMAP_THRESHOLD_": str(1 << 28)}
PACKED = {"CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}  # faster where CTranslate2 chooses MKL


def versions(folder: Path) -> dict[str, str]:
    found = [*distributions(name="ctranslate2"), *distributions(path=[str(folder)])]
    return {package.name: package.version for package in found if package.name in {"ctranslate2", *TRAINERS}}


def trainer(options: Options, name: str, task: Mapping[str, object]) -> Any:
    if problem := _install(options):
        raise Failed(problem)
    return work(options, f"train_{name.lower()}", task, MALLOC, [options.peers])


def ctranslate2(options: Options, task: Mapping[str, object]) -> Any:
    return work(options, "decode_ctranslate2", task, MALLOC | PACKED | _cublas(options))


@once
def _install(options: Options) -> str:
    """What went wrong, if anything, so that a machine without a network tries only once."""
    if versions(options.peers).keys() >= TRAINERS:
        return ""
    if options.peers.exists() and any(options.peers.iterdir()):
        return f"--peers: {options.peers} holds other files. Name a new folder, or delete this one."
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--retries", 0, "--target", options.peers]
    try:
        run(options, [*pip, "--requirement", ROOT / "benchmarks/peers.txt"])
    except Failed:
        return f"Eole and Sockeye are not in {options.peers}, and pip could not install them"
    return ""


@once
def _cublas(options: Options) -> dict[str, str]:
    """CTranslate2 asks for cuBLAS 12 by name, and works with the one that torch brings."""
    for library in Path(sysconfig.get_path("platlib")).glob("nvidia/*/lib/libcublas.so.1?"):
        (options.scratch / "libcublas.so.12").symlink_to(library)
        folders = [options.scratch, library.parent, os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, folders)))}
    return {}
