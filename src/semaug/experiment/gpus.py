"""Sharing out the GPUs of a machine that has no scheduler."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from socket import gethostname

from filelock import FileLock, Timeout

from semaug.experiment.store import STORE

VISIBLE = "CUDA_VISIBLE_DEVICES"
OWN_JOB = "SEMAUG_SLURM_JOB"  # holds the id of a Slurm job that was submitted for this one rule


@cache
def local_gpus() -> list[str]:
    """Their names, as CUDA_VISIBLE_DEVICES takes them."""
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].split(",") if name not in ("", "-1", "NoDevFiles")]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listing.stdout.split() if listing.returncode == 0 else []


@contextmanager
def claim(count: int) -> Iterator[None]:
    """Wait for `count` GPUs that no other job of this folder holds, and let this process see only those.

    It must come before torch first uses CUDA. For a rule's own Slurm job, the scheduler has done it.
    """
    names = local_gpus() if count and OWN_JOB not in os.environ else []
    if len(names) < 2:
        yield
        return
    locks = STORE / "gpus"
    locks.mkdir(parents=True, exist_ok=True)
    while True:
        with ExitStack() as stack:
            mine: list[str] = []
            for name in names:
                with suppress(Timeout):
                    if len(mine) < count:
                        stack.enter_context(
                            FileLock(locks / f"{gethostname()}-{name.replace('/', '-')}", blocking=False)
                        )
                        mine.append(name)
            if len(mine) == min(count, len(names)):
                os.environ[VISIBLE] = ",".join(mine)
                yield
                return
        time.sleep(1)  # holding none meanwhile, so that two jobs cannot wait for each other
