"""Linear layers that a loop applies at every position.

Autograd would cast the weights, and make and add up a gradient of their size, once for each position. Here they
are cast once, and their gradient is one product over all positions.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from semaug.ops.linear import Linear, compute_dtype, linear, outer_sum

Pairs = list[tuple[Tensor, Tensor]]  # each position's gradient of the output, and its input


@contextmanager
def looping(*modules: nn.Module | None) -> Iterator[None]:
    """Within this, the linear layers of `modules` put off their weights' gradients."""
    worth = torch.is_grad_enabled() and not torch.compiler.is_compiling()
    layers = [part for module in modules if worth and module for part in module.modules() if isinstance(part, Linear)]
    for layer in layers:
        layer.in_loop = _Product(layer)
    try:
        yield
    finally:
        for layer in layers:
            layer.in_loop = None


class _Product:
    def __init__(self, layer: nn.Linear) -> None:
        dtype = compute_dtype(layer.weight)
        self.weight = layer.weight.detach().to(dtype)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.pairs: Pairs = []
        # Every position depends on this, so its backward pass runs after all of theirs.
        self.link = _AllPositions.apply(layer.weight, layer.bias, self.pairs)  # type: ignore[no-untyped-call]

    def __call__(self, x: Tensor) -> Tensor:
        product: Tensor = _OnePosition.apply(x.to(self.weight.dtype), self.link, self)  # type: ignore[no-untyped-call]
        return product


class _OnePosition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, _: Tensor, product: _Product) -> Tensor:
        ctx.save_for_backward(x)
        ctx.weight, ctx.pairs = product.weight, product.pairs
        return linear(x.flatten(0, -2), product.weight, product.bias).view(*x.shape[:-1], -1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, None, None]:
        [x], rows = ctx.saved_tensors, grad.flatten(0, -2)
        ctx.pairs.append((rows, x.flatten(0, -2)))
        return linear(rows, ctx.weight.T).view_as(x) if ctx.needs_input_grad[0] else None, None, None


class _AllPositions(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, _: Tensor | None, pairs: Pairs) -> Tensor:
        ctx.pairs = pairs
        return weight.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, Tensor | None, None]:
        grads, inputs = (torch.cat(column) for column in zip(*ctx.pairs, strict=True))
        ctx.pairs.clear()
        return outer_sum(grads, inputs), grads.sum(0) if ctx.needs_input_grad[1] else None, None
