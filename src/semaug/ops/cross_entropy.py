"""The output layer and label-smoothed cross-entropy as one operation.

Logits exist for a slice of tokens at a time. Each slice's gradients are worked out at once, so that the
backward pass needs no logits either.
"""

from typing import Any

import torch
from torch import Tensor

from semaug.ops.kernels.trust import Normal, Results, trusted
from semaug.ops.linear import compute_dtype, linear, outer_sum

SLICE_LOGITS = {"cpu": 1 << 21}  # what its caches hold
DEVICE_SLICE_LOGITS = 1 << 26
KERNEL_SLICE_BYTES = 1 << 29  # the kernel needs no copy of the logits, so it takes more at a time
MIN_SLICE_TOKENS = 512  # below this, adding up the embedding's gradient costs more than computing it


def cross_entropy(
    states: Tensor,
    embedding: Tensor,
    targets: Tensor,
    weights: Tensor,
    smoothing: float,
    bias: Tensor | None = None,
    consistency: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """The weighted sum of smoothed losses and, without gradient, each token's plain negative log-likelihood.

    With `consistency`, the two halves of the batch predict the same tokens, and R-Drop's term is added with that
    weight: the mean of the two KL divergences between their distributions (Liang et al., 2021).
    """
    views, width, dtype = 2 if consistency else 1, states.shape[-1], compute_dtype(embedding)
    form = _InPlace if trusted(_cross_entropy, states.device, dtype, len(embedding), views) else _CrossEntropy
    loss, nll = form.apply(  # type: ignore[no-untyped-call]
        states.reshape(views, -1, width),
        embedding,
        bias,
        targets.reshape(views, -1),
        weights.reshape(views, -1),
        smoothing,
        consistency,
        dtype,
    )
    return loss, nll.view_as(targets)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,  # [views, tokens, width]
        embedding: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        weights: Tensor,
        smoothing: float,
        consistency: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        views, types = len(states), len(embedding)
        size = max(MIN_SLICE_TOKENS, SLICE_LOGITS.get(states.device.type, DEVICE_SLICE_LOGITS) // types) // views
        table, offsets = embedding.to(dtype), None if bias is None else bias.to(dtype)
        # The consistency's gradient is not a multiple of a token's weight, so with it the weights go into `grad`.
        scales = torch.ones_like(weights) if consistency else weights
        # d loss / d logits is softmax - (1 - ε) · one-hot - ε / types. The last term is the same for every
        # word, so it is applied to the two products and never to the logits.
        embedding_grad = ((states * weights[..., None]).sum((0, 1)) * (-smoothing / types)).repeat(types, 1)
        bias_grad = (weights.sum() * (-smoothing / types)).repeat(types)
        state_grads, losses, nlls = [], [], []
        tensors = (states.to(dtype), (states * scales[..., None]).to(dtype), targets[..., None], weights, scales)
        for h, scaled_h, y, w, scale in zip(*(tensor.split(size, 1) for tensor in tensors), strict=True):
            log_p = linear(h, table, offsets).log_softmax(-1, dtype=embedding.dtype)
            log_target = log_p.gather(2, y)
            nlls.append(-log_target[..., 0])
            losses.append((((1 - smoothing) * nlls[-1] - smoothing * log_p.mean(-1)) * w).sum())
            if consistency:
                divergence, grad = _symmetric_kl(log_p, w, consistency)
                losses.append(divergence)
                grad.scatter_add_(2, y, w[..., None] * (smoothing - 1))
            else:
                grad = log_p.exp_().scatter_(2, y, log_target.exp() - (1 - smoothing))
            if bias is not None:
                bias_grad += scale.flatten() @ grad.flatten(0, 1)
            grad = grad.to(dtype)
            state_grads.append(linear(grad, table.T))
            embedding_grad += outer_sum(grad.flatten(0, 1), scaled_h.flatten(0, 1))
        state_grad = torch.cat(state_grads, 1) * scales[..., None] - smoothing * embedding.mean(0) * weights[..., None]
        nll = torch.cat(nlls, 1)
        ctx.save_for_backward(state_grad, embedding_grad, bias_grad)
        ctx.mark_non_differentiable(nll)
        return torch.stack(losses).sum(), nll

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        state_grad, embedding_grad, bias_grad = (grad * loss_grad for grad in ctx.saved_tensors)
        return state_grad, embedding_grad, bias_grad if ctx.needs_input_grad[2] else None, *[None] * 5


class _InPlace(_CrossEntropy):
    """The same, with a kernel that turns a slice's logits into their gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        embedding: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        weights: Tensor,
        smoothing: float,
        consistency: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        from semaug.ops.kernels.cross_entropy import logit_gradients

        size = max(MIN_SLICE_TOKENS, KERNEL_SLICE_BYTES // dtype.itemsize // len(embedding)) // len(states)
        table, offsets = embedding.to(dtype), None if bias is None else bias.to(dtype)
        embedding_grad, bias_grad = torch.zeros_like(embedding), embedding.new_zeros(len(embedding))
        state_grads, losses, nlls = [], [], []
        for h, y, w in zip(*(tensor.split(size, 1) for tensor in (states.to(dtype), targets, weights)), strict=True):
            grad, loss, nll = logit_gradients(h, table, offsets, y, w, smoothing, consistency)
            losses.append(loss)
            nlls.append(nll)
            state_grads.append(grad @ table)
            embedding_grad += grad.flatten(0, 1).T @ h.flatten(0, 1)
            if bias is not None:
                bias_grad += grad.sum((0, 1), dtype=bias.dtype)
        nll = torch.cat(nlls, 1)
        ctx.save_for_backward(torch.cat(state_grads, 1).to(states.dtype), embedding_grad, bias_grad)
        ctx.mark_non_differentiable(nll)
        return torch.cat(losses).sum(), nll


def _symmetric_kl(log_p: Tensor, weights: Tensor, consistency: float) -> tuple[Tensor, Tensor]:
    """R-Drop's term for two views [2, tokens, types], and its gradient plus `weights` · softmax.

    With d = log p - log q, KL(p ‖ q) + KL(q ‖ p) has the gradient p · (d - KL(p ‖ q) + 1) - q in p's logits.
    """
    d = log_p - log_p.flip(0)
    p = log_p.exp_()
    kl = torch.linalg.vecdot(p, d)
    half = consistency / 2 * weights.sum(0)
    grad = d.mul_(half[:, None]).add_((half * (1 - kl) + weights)[..., None]).mul_(p)
    return (kl * half).sum(), grad.addcmul_(p.flip(0), -half[:, None])


def _cross_entropy(normal: Normal, types: int, views: int) -> Results:
    """The trial."""
    given = normal(views, 8, 16), normal(types, 16) / 2, normal(types)
    inputs = [one.float().requires_grad_() for one in given]
    targets, weights = normal(views, 8, types).argmax(-1), normal(views, 8).float().abs()
    arguments = *inputs, targets, weights, 0.3, 1.5 * (views - 1), given[0].dtype
    ours, reference = (
        [loss, nll, *torch.autograd.grad(loss, inputs)]
        for loss, nll in (form.apply(*arguments) for form in (_InPlace, _CrossEntropy))  # type: ignore[no-untyped-call]
    )
    return ours, reference
