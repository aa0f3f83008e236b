"""Choosing the device and the arithmetic."""

import ctypes
import logging
import mmap
import os
import platform
import re
from functools import cache
from pathlib import Path

import torch

from semaug.errors import SemaugError
from semaug.settings.section import Device, Precision

log = logging.getLogger(__name__)

OLDEST_FOR_CUDA_13 = (7, 5)  # compute capability
SMALL_PROCESS = 1 << 30  # resident bytes
MEMORY = Path("/proc/self/statm")
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def choose_device(choice: Device) -> torch.device:
    if choice not in ("auto", "cpu", "cuda"):
        raise SemaugError(f"device must be auto, cpu or cuda, not {choice!r}")
    if choice != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", torch.cuda.current_device())
        _check_kernels(device)
        return device
    if choice == "cuda" or (choice == "auto" and _gpu_granted()):
        reason = "device is cuda" if choice == "cuda" else "this job was given a GPU"
        raise SemaugError(
            f"{reason}, but torch {torch.__version__} sees none. Check the driver and torch's CUDA build, "
            f"or set the device to cpu. A driver too old for CUDA 13 needs `{_install('cu126')}`."
        )
    return torch.device("cpu")


def _check_kernels(device: torch.device) -> None:
    """Machine code (sm) serves later cards of its own generation, and PTX (compute) all later cards."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # not an NVIDIA build
        return
    card = torch.cuda.get_device_capability(device)
    for kind, major, minor in built:
        if (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0]):
            return
    raise SemaugError(
        f"torch {torch.__version__} has no kernels for the {describe(device)} (compute capability {card[0]}.{card[1]})."
        f" Run `{_install('cu126' if card < OLDEST_FOR_CUDA_13 else 'cu130')}`, or set the device to cpu."
    )


def _install(build: str) -> str:
    release = torch.__version__.partition("+")[0]
    return f"pip install torch=={release}+{build} --index-url https://download.pytorch.org/whl/{build}"


def _gpu_granted() -> bool:
    """Slurm sets these in a job with GPUs; other schedulers only name the visible ones."""
    granted = any(os.environ.get(name) for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS"))
    scheduled = any(name in os.environ for name in ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1", "NoDevFiles")
    return granted or (scheduled and visible)


def choose_dtype(precision: Precision, device: torch.device, training: bool) -> torch.dtype:
    """`auto` is bfloat16 where the hardware has it, except for decoding on a CPU.

    There float32 is kept, so that a line's output does not depend on the lines around it.
    """
    if precision not in ("auto", "float32", "bfloat16"):
        raise SemaugError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    if precision == "float32":
        return torch.float32
    native = has_bfloat16(device) and (training or device.type == "cuda")
    if device.type == "cuda" and not native:
        way = "emulates it" if precision == "bfloat16" else "runs in float32"
        _warn_once(
            f"the {describe(device)} has no bfloat16, so this {way}, without tensor cores. "
            "A card of compute capability 8.0 or later, such as an A100, is much faster."
        )
    return torch.bfloat16 if native or precision == "bfloat16" else torch.float32


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def keep_freed_memory() -> None:
    """Have glibc reuse freed memory. By default it returns each large tensor to the kernel, and faults it in again.

    This holds for the whole process, so it is for commands, not for library calls.
    """
    if GLIBC:
        trim_threshold, mmap_threshold, arenas = -1, -3, -8
        for option in (trim_threshold, mmap_threshold):
            GLIBC.mallopt(option, 1 << 28)
        GLIBC.mallopt(arenas, 1)  # a thread's own arena would ignore those for anything large


def return_freed_memory() -> None:
    """Where shapes keep changing, what glibc has kept no longer fits what is asked for, and would pile up.

    A small process keeps it, since faulting it in again takes a twentieth of a tiny model's time.
    """
    if GLIBC and (not MEMORY.exists() or int(MEMORY.read_text().split()[1]) * mmap.PAGESIZE > SMALL_PROCESS):
        GLIBC.malloc_trim(0)


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
