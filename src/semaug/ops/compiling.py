"""Where `torch.compile` and CUDA graphs are used, and what a job says when they or a kernel fail."""

from textwrap import shorten

import torch


def accelerated(device: torch.device) -> bool:
    """Whether the engine's `compile` and `cuda_graphs` apply."""
    return device.type == "cuda"


def without_compiling(error: Exception) -> str:
    return (
        f"torch.compile failed, so this job goes on without it, more slowly: {_cause(error)} "
        "Compiling needs Triton, a card that Triton supports, a C compiler and Python's headers."
    )


def without_graphs(error: Exception) -> str:
    return f"a CUDA graph could not be captured, so this job goes on without graphs, more slowly: {_cause(error)}"


def without_kernel(error: Exception) -> str:
    return f"a kernel failed its check, so this job uses torch's operations in its place, more slowly: {_cause(error)}"


def _cause(error: Exception) -> str:
    """Its first paragraph. The rest is advice on debugging torch."""
    return shorten(str(error).strip().partition("\n\n")[0] or type(error).__name__, 400).rstrip(".") + "."
