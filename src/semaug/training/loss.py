"""The output layer and label-smoothed cross-entropy as one operation.

Logits exist for a slice of tokens at a time. Each slice's gradients are worked out at once, so that the
backward pass needs no logits either.
"""

from typing import Any

import torch
from torch import Tensor

from semaug.models.products import compute_dtype, linear, outer_sum

SLICE_LOGITS = {"cpu": 1 << 21}  # what its caches hold
DEVICE_SLICE_LOGITS = 1 << 26
MIN_SLICE_TOKENS = 512  # below this, adding up the embedding's gradient costs more than computing it


def cross_entropy(
    states: Tensor, embedding: Tensor, targets: Tensor, weights: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The weighted sum of smoothed losses and, without gradient, each token's plain negative log-likelihood."""
    dtype = compute_dtype(embedding)
    loss, nll = _CrossEntropy.apply(  # type: ignore[no-untyped-call]
        states.flatten(0, -2), embedding, targets.flatten(), weights.flatten(), smoothing, dtype
    )
    return loss, nll.view_as(targets)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        embedding: Tensor,
        targets: Tensor,
        weights: Tensor,
        smoothing: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        types = len(embedding)
        size = max(MIN_SLICE_TOKENS, SLICE_LOGITS.get(states.device.type, DEVICE_SLICE_LOGITS) // types)
        table, weighted = embedding.to(dtype), states * weights[:, None]
        # d loss / d logits is softmax - (1 - ε) · one-hot - ε / types. The last term is the same for every
        # word, so it is applied to the two products and never to the logits.
        embedding_grad = (weighted.sum(0) * (-smoothing / types)).repeat(types, 1)
        state_grads, losses, nlls = [], [], []
        for h, weighted_h, y in zip(
            states.to(dtype).split(size), weighted.to(dtype).split(size), targets.split(size), strict=True
        ):
            log_p = linear(h, table).log_softmax(-1, dtype=embedding.dtype)
            log_target = log_p.gather(1, y[:, None])
            nlls.append(-log_target[:, 0])
            losses.append((1 - smoothing) * nlls[-1] - smoothing * log_p.mean(-1))
            grad = log_p.exp_().scatter_(1, y[:, None], log_target.exp() - (1 - smoothing)).to(dtype)
            state_grads.append(linear(grad, table.T))
            embedding_grad += outer_sum(grad, weighted_h)
        state_grad = (torch.cat(state_grads) - smoothing * embedding.mean(0)) * weights[:, None]
        nll = torch.cat(nlls)
        ctx.save_for_backward(state_grad, embedding_grad)
        ctx.mark_non_differentiable(nll)
        return (torch.cat(losses) * weights).sum(), nll

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        state_grad, embedding_grad = ctx.saved_tensors
        return state_grad * loss_grad, embedding_grad * loss_grad, None, None, None, None
