"""How a loop is compiled and kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import cpu_target
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from semaug.ops.loops import vectors

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Loop = Callable[..., None]
Function = TypeVar("Function", bound=Callable[..., Any])

PROCESSOR = " ".join(cpu_target.target_context.codegen().magic_tuple())  # its name and features
ZERO, LOWEST = np.float32(0), np.float32(-np.inf)


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def compiled(signature: str, *sizes: int, any_order: bool = False) -> Callable[[Loop], Loop]:
    """A decorator for a loop whose enclosing function fixes these sizes. It runs without the interpreter's lock.

    With `any_order`, its sums may be reordered, so that the compiler can take them in vectors.

    Numba numbers a function's cached forms without locking them, so jobs that compile at once, for other sizes or
    processors, could load each other's code. Here every form has a name of its own.
    """
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set")

    def compile_(loop: Any) -> Loop:
        form = sizes, PROCESSOR, Path(vectors.__file__).read_text()
        loop.__qualname__ = f"{loop.__name__}_{xxh3_64_hexdigest(repr(form).encode())}"
        freedoms = {"reassoc", "contract"} if any_order else False
        return cast(Loop, numba.njit(signature, nogil=True, cache=True, error_model="numpy", fastmath=freedoms)(loop))

    return compile_
