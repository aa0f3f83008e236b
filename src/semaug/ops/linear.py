"""Products with a matrix of weights.

In float32 on a CPU, torch calls MKL, which leaves AVX-512 unused on AMD's processors. oneDNN, which torch ships too
and already uses for bfloat16, uses it on both makers'. Without AVX-512, MKL is the faster.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

ALIGNMENT = 64  # logits come in a multiple of this many, which matrix kernels and the searches like
ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
WORTH_ONEDNN = 1 << 23  # multiplications; it prepares a kernel for each new shape


def compute_dtype(x: Tensor) -> torch.dtype:
    """The type in which products with `x` are computed."""
    kind = x.device.type
    return torch.get_autocast_dtype(kind) if kind != "meta" and torch.is_autocast_enabled(kind) else x.dtype


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    eager_cpu = x.is_cpu and not torch.compiler.is_compiling()
    if eager_cpu and ONEDNN and x.numel() * len(weight) >= WORTH_ONEDNN and compute_dtype(x) == torch.float32:
        product: Tensor = _OneDNN.apply(x, weight, bias)  # type: ignore[no-untyped-call]
        return product
    return nn.functional.linear(x, weight, bias)


class Linear(nn.Linear):
    in_loop: Callable[[Tensor], Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias) if self.in_loop is None else self.in_loop(input)


class _OneDNN(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        x = x.contiguous()  # as a factor of the backward pass, a slice would take a kernel 300 times slower
        ctx.save_for_backward(x, weight)
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        rows = grad.flatten(0, -2)
        bias_grad = rows.sum(0) if ctx.needs_input_grad[2] else None
        return linear(grad, weight.T), outer_sum(rows, x.flatten(0, -2)), bias_grad


def outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`. oneDNN copies a transposed first factor, so that is the narrower one."""
    if left.is_cpu and left.dtype == torch.float32 and left.shape[1] > right.shape[1]:
        return linear(right.T, left.T).T
    return linear(left.T, right.T)
