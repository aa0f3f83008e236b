"""A residual sum and the LayerNorm that follows it, in one pass."""

from functools import cache

import numpy as np
from torch import Tensor

from semaug.ops.loops.compiler import ZERO, Floats, Loop, compiled


def add_and_norm(x: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    """The sum takes the place of `branch`, which is still in the processor's cache."""
    sums, normed, width = branch.contiguous(), x.new_empty(x.shape), len(weight)
    rows = (one.numpy().reshape(-1, width) for one in (x.contiguous(), sums, normed))
    _loop(width)(*rows, weight.detach().numpy(), bias.detach().numpy(), eps)
    return sums, normed


@cache
def _loop(width: int) -> Loop:
    @compiled("(f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[::1], f4[::1], f4)", width, any_order=True)
    def norm(x: Floats, sums: Floats, normed: Floats, weight: Floats, bias: Floats, eps: float) -> None:
        for row in range(len(x)):
            mean = variance = ZERO
            for i in range(width):
                sums[row, i] += x[row, i]
                mean += sums[row, i]
            mean /= np.float32(width)
            for i in range(width):
                variance += (sums[row, i] - mean) * (sums[row, i] - mean)
            scale = np.float32(1) / np.sqrt(variance / np.float32(width) + eps)
            for i in range(width):
                normed[row, i] = (sums[row, i] - mean) * scale * weight[i] + bias[i]

    return norm
