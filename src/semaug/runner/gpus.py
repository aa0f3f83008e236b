"""Sharing out the GPUs of a machine that has no scheduler."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from socket import gethostname

from filelock import FileLock, Timeout

from semaug.gpus import SHARE, VISIBLE, local_gpus, shareable_mb
from semaug.jobs.base import Needs
from semaug.store.paths import STORE

OWN_JOB = "SEMAUG_SLURM_JOB"  # holds the id of a Slurm job that was submitted for this one rule
# A GPU runs one process at a time, so a second job gains only what the first leaves idle, and a third little more.
SLOTS = 2
SLOT_MEMORY = 0.42  # of the card. The rest is for each process's CUDA context


def shares_a_gpu(needs: Needs, gpus: int) -> bool:
    """Whether a job on this machine takes one slot of a GPU, and not all."""
    return gpus == 1 and needs.gpu_mb is not None and needs.gpu_mb <= SLOT_MEMORY * shareable_mb()


@contextmanager
def claim(count: int, needs: Needs) -> Iterator[None]:
    """Wait for `count` GPUs, or one slot, that no other job of this folder holds. This process then sees only those.

    It must come before torch first uses CUDA. For a rule's own Slurm job, the scheduler has done it.
    """
    names = local_gpus() if count and OWN_JOB not in os.environ else []
    shared = bool(names) and shares_a_gpu(needs, count)
    if len(names) < 2 and not shared:
        yield
        return
    slots = [[slot] for slot in range(SLOTS)] if shared else [list(range(SLOTS))]
    while True:
        with ExitStack() as stack:
            mine: list[str] = []
            for wanted, name in product(slots, names):  # every GPU gets one job before any gets two
                with suppress(Timeout):
                    if len(mine) < count:
                        stack.enter_context(_locked(name, wanted))
                        mine.append(name)
            if len(mine) == min(count, len(names)):
                os.environ[VISIBLE] = ",".join(mine)
                if shared:
                    os.environ[SHARE] = str(SLOT_MEMORY)
                yield
                return
        time.sleep(1)  # holding none meanwhile, so that two jobs cannot wait for each other


@contextmanager
def _locked(gpu: str, slots: list[int]) -> Iterator[None]:
    (locks := STORE / "gpus").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for slot in slots:
            stack.enter_context(FileLock(locks / f"{gethostname()}-{gpu.replace('/', '-')}-{slot}", blocking=False))
        yield
