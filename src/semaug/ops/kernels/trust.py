"""When a kernel is used: after it has given its reference's results on this card. This module needs no Triton."""

import logging
from collections.abc import Callable, Hashable, Sequence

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


def use_kernels(enabled: bool) -> None:
    """The engine's `kernels`, for the whole process."""
    global _enabled
    _enabled = enabled


def trusted(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> bool:
    """Whether to use a kernel. Its trial runs when this is first asked, which is never while a graph is captured."""
    if not (_enabled and dtype in TOLERANCES and _has_kernels(device)):
        return False
    key = (trial, device, dtype, *sizes)
    if key not in _verdicts:
        _verdicts[key] = _passes(trial, device, dtype, *sizes)
    return _verdicts[key]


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


def _passes(trial: Trial, device: torch.device, dtype: torch.dtype, *sizes: int) -> bool:
    try:
        compare(trial, device, dtype, *sizes)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton may be missing, and its compiler has many kinds
        _say_once(without_kernel(error))
        return False
    return True


def _say_once(message: str) -> None:
    if message not in _causes:
        _causes.add(message)
        log.warning(message)
