"""Products with a matrix of weights.

In float32 on a CPU, torch calls MKL, which leaves AVX-512 unused on AMD's processors. oneDNN, which torch ships too
and already uses for bfloat16, uses it on both makers'. Without AVX-512, MKL is the faster, unless the weights are
packed. Long decoding has a loop in place of both.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from semaug.ops.kernels.trust import Normal, Results, trusted_loop

ALIGNMENT = 64  # logits come in a multiple of this many, which matrix kernels and the searches like
VECTORS = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else None
ONEDNN, PACKS = VECTORS == "AVX512", VECTORS in ("AVX2", "AVX512")
WORTH_ONEDNN = 1 << 23  # multiplications; it prepares a kernel for each new shape
READING = 32  # a product with fewer rows takes as long, since it waits for the weights

_packed: ContextVar[dict[Tensor, Tensor] | None] = ContextVar("packed", default=None)


@contextmanager
def packing(packed: dict[Tensor, Tensor] | None) -> Iterator[None]:
    """Keep weights in `packed` in the layout that a CPU's products otherwise copy them into each time.

    It is for inference in this thread, and the weights must not change for as long as `packed` is used.
    """
    token = _packed.set(packed)
    try:
        yield
    finally:
        _packed.reset(token)


def compute_dtype(x: Tensor) -> torch.dtype:
    """The type in which products with `x` are computed."""
    kind = x.device.type
    return torch.get_autocast_dtype(kind) if kind != "meta" and torch.is_autocast_enabled(kind) else x.dtype


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, rectify: bool = False) -> Tensor:
    """`x @ weight.T + bias`. To `rectify` it, which is done in place, is only for inference."""
    product: Tensor
    work = x.numel() * len(weight)
    if not x.is_cpu or torch.compiler.is_compiling() or compute_dtype(x) != torch.float32:
        product = nn.functional.linear(x, weight, bias)
    elif _by_loop(x, weight):
        from semaug.ops.loops import linear as loop

        return loop.product(x, _packed_form(weight, loop.pack), bias, rectify)
    elif PACKS and _packed.get() is not None and max(work, READING * weight.numel()) >= WORTH_ONEDNN:
        product = _by_onednn(x, _packed_form(weight, _pack_for_onednn), bias)
    elif ONEDNN and work >= WORTH_ONEDNN:
        product = _OneDNN.apply(x, weight, bias)  # type: ignore[no-untyped-call]
    else:
        product = nn.functional.linear(x, weight, bias)
    return product.relu_() if rectify else product


def _by_loop(x: Tensor, weight: Tensor) -> bool:
    """Whether a loop makes this product. It has one thread, so a worker with several leaves it to oneDNN."""
    fits = _packed.get() is not None and len(weight) % ALIGNMENT == 0 and torch.get_num_threads() == 1
    return fits and trusted_loop(_product_loop, x)


class Linear(nn.Linear):
    in_loop: Callable[[Tensor], Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias) if self.in_loop is None else self.in_loop(input)


def _packed_form(weight: Tensor, pack: Callable[[Tensor], Tensor]) -> Tensor:
    packed = _packed.get()
    assert packed is not None
    if weight not in packed:
        packed[weight] = pack(weight)
    return packed[weight]


def _pack_for_onednn(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return packed


def _product_loop(normal: Normal) -> Results:
    """The trial: rows that end inside a tile, in more than one block."""
    from semaug.ops.loops import linear as loop

    x, weight, bias = normal(2, 50, 700), normal(2 * ALIGNMENT, 700), normal(2 * ALIGNMENT)
    ours = [loop.product(x, loop.pack(weight), *case) for case in ((None, False), (bias, True))]
    return ours, [nn.functional.linear(x, weight), nn.functional.linear(x, weight, bias).relu()]


def _by_onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return product


class _OneDNN(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        x = x.contiguous()  # as a factor of the backward pass, a slice would take a kernel 300 times slower
        ctx.save_for_backward(x, weight)
        return _by_onednn(x, weight, bias)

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
