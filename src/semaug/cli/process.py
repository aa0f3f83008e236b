"""Settings of the whole process, which a command may choose and a library call may not."""

import atexit
import gc
import os

# An idle OpenMP thread spins this often before it sleeps. With the default of 300,000, it keeps the core from the
# very thread that it waits for whenever another process is busy.
SPINS = 1_000
# oneDNN and torch each keep 1,024 of its kernels, at a megabyte or so apiece, and decoding asks for ever new shapes.
KERNEL_CACHES = dict.fromkeys(("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), "256")
YOUNG_OBJECTS = 100_000  # between collections. Imports make a million that are never garbage


def tune() -> None:
    """It must come before torch is imported."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPINS))
    for name, capacity in KERNEL_CACHES.items():
        os.environ.setdefault(name, capacity)
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # so that the interpreter does not search them all once more as it ends
