"""Scaled dot-product attention, with a faster form for a CPU."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

VECTOR = 16  # a CPU's softmax is eight times slower on rows shorter than this


class Cache(NamedTuple):
    """The keys and values of a decoder's earlier steps."""

    keys_and_values: Tensor  # [2, rows, heads, n, ·]
    columns: Tensor  # where those of this step go: one for each query, in a run. No query sees a later column


def split_heads(x: Tensor, parts: int, heads: int) -> Tensor:
    """[rows, n, parts * width] -> [parts, rows, heads, n, width / heads]"""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """The heads' weighted values, side by side. `mask` is added to the scores."""
    if query.is_cpu:  # on rows this short, its fused kernel is up to five times slower
        scores, keys = mask.add(query @ key.mT, alpha=query.shape[-1] ** -0.5), key.shape[-2]
        if keys < VECTOR:
            scores = pad(scores, (0, VECTOR - keys), value=-torch.inf)
        weights = scores.softmax(-1)
        heads = (weights[..., :keys] if keys < VECTOR else weights) @ value
    else:
        heads = scaled_dot_product_attention(query, key, value, mask)
    return heads.transpose(1, 2).flatten(2)
