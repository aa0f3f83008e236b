"""Where `torch.compile` and CUDA graphs are used, and what a job says when they fail."""

import logging
from functools import cache
from textwrap import shorten

import torch

log = logging.getLogger(__name__)


def accelerated(device: torch.device) -> bool:
    """Whether the engine's `compile` and `cuda_graphs` apply."""
    return device.type == "cuda"


@cache
def can_compile(device: torch.device) -> bool:
    """Whether a trivial kernel builds and runs, which takes Triton, a card that it supports and a C compiler."""
    try:
        torch.compile(lambda x: 2 * x + 1, fullgraph=True)(torch.ones(8, device=device))
    except Exception as error:  # each missing part fails with its own kind
        log.warning(without_compiling(error))
        return False
    return True


def without_compiling(error: Exception) -> str:
    return (
        f"torch.compile failed, so this job goes on without it, more slowly: {_cause(error)} "
        "Compiling needs Triton, a card that Triton supports, a C compiler and Python's headers."
    )


def without_graphs(error: Exception) -> str:
    return f"a CUDA graph could not be captured, so this job goes on without graphs, more slowly: {_cause(error)}"


def _cause(error: Exception) -> str:
    """Its first paragraph. The rest is advice on debugging torch."""
    return shorten(str(error).strip().partition("\n\n")[0] or type(error).__name__, 400).rstrip(".") + "."
