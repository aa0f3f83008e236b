"""When a kernel is used: after it has given its reference's results on this device. This needs no Triton or Numba."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock

import torch
from torch import Tensor

from semaug.ops.compiling import without_kernel

log = logging.getLogger(__name__)

OLDEST_CARD = (8, 0)  # compute capability
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 2e-2}  # of an error's norm, relative to the reference's

Normal = Callable[..., Tensor]  # from a shape to standard normal numbers, on the device and of the type under trial
Results = tuple[Sequence[Tensor], Sequence[Tensor]]  # a kernel's, and its reference's
Trial = Callable[..., Results]  # from a `Normal` and the sizes that a kernel is compiled for

_enabled = True
_verdicts: dict[Hashable, bool] = {}
_causes: set[str] = set()
_trying = RLock()
_loops = ContextVar("loops", default=False)


def use_kernels(enabled: bool) -> None:
    """The engine's `kernels`, for the whole process."""
    global _enabled
    _enabled = enabled


@contextmanager
def use_loops(worth_it: bool) -> Iterator[None]:
    """Let this thread's inference on a CPU use `ops.loops`, if there is work enough to pay for loading them."""
    token = _loops.set(worth_it)
    try:
        yield
    finally:
        _loops.reset(token)


def trusted(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> bool:
    """Whether to use a Triton kernel. Its trial runs when this is first asked, never while a graph is captured."""
    return dtype in TOLERANCES and _has_kernels(device) and _verdict(trial, device, dtype, *sizes)


def trusted_loop(trial: Trial, like: Tensor, *sizes: int) -> bool:
    """Whether to use a loop on tensors like this."""
    wanted = not torch.compiler.is_compiling() and _loops.get()
    return wanted and like.dtype == torch.float32 and _verdict(trial, like.device, like.dtype, *sizes)


def compare(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> None:
    """Raise an error unless a kernel's results are its reference's. The job's random numbers are left alone."""
    generator = torch.Generator().manual_seed(0)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device, dtype)

    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        results = trial(normal, *sizes)
    for ours, reference in zip(*results, strict=True):
        allowed = TOLERANCES[dtype] * reference.double().norm() if reference.is_floating_point() else 0
        if ours.shape != reference.shape or not (ours.double() - reference.double()).norm() <= allowed:
            raise ArithmeticError(f"{trial.__name__.strip('_').replace('_', ' ')} gave other results than torch")


def _has_kernels(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= OLDEST_CARD


def _verdict(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> bool:
    key = (trial, device, dtype, *sizes)
    with _trying:
        if _enabled and key not in _verdicts:
            _verdicts[key] = _passes(trial, device, dtype, *sizes)
    return _enabled and _verdicts[key]


def _passes(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> bool:
    try:
        compare(trial, device, dtype, *sizes)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton may be missing, and compilers have many kinds
        _say_once(without_kernel(error))
        return False
    return True


def _say_once(message: str) -> None:
    if message not in _causes:
        _causes.add(message)
        log.warning(message)
