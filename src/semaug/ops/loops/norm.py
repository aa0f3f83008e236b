"""A residual sum and the LayerNorm that follows it, in one pass."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from semaug.ops.loops.compiler import ZERO, Floats, Loop, compiled


def add_and_norm(x: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    width, results = len(weight), np.empty((2, *x.shape), np.float32)
    rows = (one.contiguous().numpy().reshape(-1, width) for one in (x, branch))
    _loop(width)(*rows, weight.detach().numpy(), bias.detach().numpy(), eps, *results.reshape(2, -1, width))
    return torch.from_numpy(results[0]), torch.from_numpy(results[1])


@cache
def _loop(width: int) -> Loop:
    @compiled("(f4[:, ::1], f4[:, ::1], f4[::1], f4[::1], f4, f4[:, ::1], f4[:, ::1])", width, any_order=True)
    def norm(x: Floats, branch: Floats, weight: Floats, bias: Floats, eps: float, sums: Floats, normed: Floats) -> None:
        for row in range(len(x)):
            mean = variance = ZERO
            for i in range(width):
                sums[row, i] = x[row, i] + branch[row, i]
                mean += sums[row, i]
            mean /= np.float32(width)
            for i in range(width):
                variance += (sums[row, i] - mean) * (sums[row, i] - mean)
            scale = np.float32(1) / np.sqrt(variance / np.float32(width) + eps)
            for i in range(width):
                normed[row, i] = (sums[row, i] - mean) * scale * weight[i] + bias[i]

    return norm
