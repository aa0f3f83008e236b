"""Choosing the device and the arithmetic."""

import ctypes
import os
import platform

import torch

from semaug.errors import SemaugError
from semaug.experiment.settings import Device, Precision

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def choose_device(choice: Device) -> torch.device:
    if choice not in ("auto", "cpu", "cuda"):
        raise SemaugError(f"device must be auto, cpu or cuda, not {choice!r}")
    if choice != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if choice == "cuda" or (choice == "auto" and _gpu_granted()):
        reason = "device is cuda" if choice == "cuda" else "this job was given a GPU"
        raise SemaugError(
            f"{reason}, but torch {torch.__version__} sees none. Check the driver and torch's CUDA build, "
            "or set the device to cpu."
        )
    return torch.device("cpu")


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
    if precision != "auto":
        half = precision == "bfloat16"
    elif device.type == "cuda":
        half = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        half = training and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if half else torch.float32


def keep_freed_memory() -> None:
    """Have glibc reuse freed memory. By default it returns each large tensor to the kernel, and faults it in again.

    This holds for the whole process, so it is for commands, not for library calls.
    """
    if GLIBC:
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            GLIBC.mallopt(option, 1 << 28)


def return_freed_memory() -> None:
    """Where shapes keep changing, what glibc has kept no longer fits what is asked for, and would pile up."""
    if GLIBC:
        GLIBC.malloc_trim(0)


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
