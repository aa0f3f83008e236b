"""Pairs of operations that take one pass in decoding. In training on a GPU, `torch.compile` fuses them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, relu

from semaug.ops.kernels.trust import Normal, Results, trusted, trusted_loop
from semaug.ops.linear import Linear, compute_dtype, linear

WIDEST_NORM = 16_384


def add_and_norm(x: Tensor, branch: Tensor, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    """`x + branch`, and that normalised. In decoding it may overwrite `branch`."""
    fits = _decodes(x) and x.shape == branch.shape and x.shape[-1] <= WIDEST_NORM and type(norm) is nn.LayerNorm
    if fits and trusted(_sum_and_norm, x.device, x.dtype, x.shape[-1]):
        from semaug.ops.kernels import norm as kernel

        return kernel.add_and_norm(x, branch, norm.weight, norm.bias, norm.eps)
    if fits and trusted_loop(_norm_loop, x, x.shape[-1]):
        from semaug.ops.loops import norm as loop

        return loop.add_and_norm(x, branch, norm.weight, norm.bias, norm.eps)
    x = x + branch
    return x, norm.forward(x)


def rectified(layer: Linear, x: Tensor) -> Tensor:
    """`relu(layer(x))`"""
    if _decodes(x) and trusted(_product_and_relu, x.device, x.dtype, *layer.weight.shape):
        return _in_epilogue(x, layer.weight, layer.bias)
    return linear(x, layer.weight, layer.bias, rectify=True) if _decodes(x) else relu(layer(x))


def _decodes(x: Tensor) -> bool:
    return not (torch.is_grad_enabled() or torch.compiler.is_compiling()) and compute_dtype(x) == x.dtype


def _in_epilogue(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """cuBLAS adds the bias and rectifies before it writes the product."""
    return torch._addmm_activation(bias, x.flatten(0, -2), weight.T).view(*x.shape[:-1], len(weight))


def _sum_and_norm(normal: Normal, width: int) -> Results:
    from semaug.ops.kernels import norm as kernel

    return _norm_trial(kernel.add_and_norm, normal, width)


def _norm_loop(normal: Normal, width: int) -> Results:
    from semaug.ops.loops import norm as loop

    return _norm_trial(loop.add_and_norm, normal, width)


def _norm_trial(form: Callable[..., tuple[Tensor, Tensor]], normal: Normal, width: int) -> Results:
    x, branch, weight, bias = normal(2, 3, width) + 1, normal(2, 3, width), normal(width), normal(width)
    total = x + branch
    return form(x, branch, weight, bias, 0.1), (total, layer_norm(total, [width], weight, bias, 0.1))


def _product_and_relu(normal: Normal, outputs: int, inputs: int) -> Results:
    x, weight, bias = normal(2, 3, inputs) / inputs**0.5, normal(outputs, inputs), normal(outputs)
    return [_in_epilogue(x, weight, bias)], [relu(nn.functional.linear(x, weight, bias))]
