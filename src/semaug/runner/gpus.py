"""Sharing out the GPUs of a machine that has no scheduler."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from socket import gethostname

from filelock import FileLock, Timeout

from semaug.gpus import VISIBLE, local_gpus
from semaug.store.paths import STORE

OWN_JOB = "SEMAUG_SLURM_JOB"  # holds the id of a Slurm job that was submitted for this one rule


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
