"""The GPUs of this machine, found without torch."""

import os
import shutil
import subprocess
from functools import cache

VISIBLE = "CUDA_VISIBLE_DEVICES"
SHARE = "SEMAUG_GPU_SHARE"  # set for a job that may use only this part of its GPU's memory
SINFO_SECONDS = 5


@cache
def local_gpus() -> list[str]:
    """Their names, as CUDA_VISIBLE_DEVICES takes them."""
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].split(",") if name not in ("", "-1", "NoDevFiles")]
    return _ask("index")


@cache
def shareable_mb() -> float:
    """The memory of the smallest card, or 0 unless each is a whole card that admits several processes."""
    cards = [line.split(", ") for line in _ask("memory.total,compute_mode,mig.mode.current")]
    sizes = [int(size) if size.isdigit() and mode == "Default" and mig != "Enabled" else 0 for size, mode, mig in cards]
    return min(sizes, default=0)


def _ask(fields: str) -> list[str]:
    """A line for each card."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    listing = subprocess.run(command, capture_output=True, text=True)
    return listing.stdout.strip().splitlines() if listing.returncode == 0 else []


def cluster_resources() -> str:
    """The generic resources of Slurm's nodes, such as `gpu:a100:4`. Empty where no cluster answers in time."""
    return subprocess.getoutput(f"timeout {SINFO_SECONDS} sinfo --all --noheader --format=%G 2>/dev/null")


def has_gpu(device: str) -> bool:
    """Whether jobs will probably get one, here or through Slurm."""
    return device == "cuda" or (device == "auto" and (bool(local_gpus()) or "gpu" in cluster_resources()))
