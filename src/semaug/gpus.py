"""The GPUs of this machine, found without torch."""

import os
import shutil
import subprocess
from functools import cache

VISIBLE = "CUDA_VISIBLE_DEVICES"
SINFO_SECONDS = 5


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


def cluster_resources() -> str:
    """The generic resources of Slurm's nodes, such as `gpu:a100:4`. Empty where no cluster answers in time."""
    return subprocess.getoutput(f"timeout {SINFO_SECONDS} sinfo --all --noheader --format=%G 2>/dev/null")


def has_gpu(device: str) -> bool:
    """Whether jobs will probably get one, here or through Slurm."""
    return device == "cuda" or (device == "auto" and (bool(local_gpus()) or "gpu" in cluster_resources()))
