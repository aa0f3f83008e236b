"""A residual sum and the LayerNorm that follows it, in one pass."""

# Triton has no types, and would read annotations as its own.
# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-def, no-untyped-call, untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _add_and_norm(x, branch, weight, bias, sums, normed, eps, WIDTH: tl.constexpr, LANES: tl.constexpr):
    lanes = tl.arange(0, LANES)
    real, at = lanes < WIDTH, tl.program_id(0).to(tl.int64) * WIDTH + lanes
    total = tl.load(x + at, real, 0.0).to(tl.float32) + tl.load(branch + at, real, 0.0).to(tl.float32)
    tl.store(sums + at, total, real)
    centred = tl.where(real, total - tl.sum(total, 0) / WIDTH, 0.0)
    standard = centred * tl.rsqrt(tl.sum(centred * centred, 0) / WIDTH + eps)
    tl.store(normed + at, standard * tl.load(weight + lanes, real) + tl.load(bias + lanes, real), real)


def add_and_norm(x: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    x, branch, width = x.contiguous(), branch.contiguous(), len(weight)
    sums, normed, lanes = torch.empty_like(x), torch.empty_like(x), triton.next_power_of_2(width)
    _add_and_norm[(x.numel() // width,)](
        x, branch, weight, bias, sums, normed, eps, width, lanes, num_warps=min(16, lanes // 512 or 1)
    )
    return sums, normed
