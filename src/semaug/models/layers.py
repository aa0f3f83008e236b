"""The pre-norm Transformer layer. The same code serves packed rows and cached decoding."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad, scaled_dot_product_attention

from semaug.experiment.settings import Shape
from semaug.models.products import Linear

VECTOR = 16  # a CPU's softmax is eight times slower on rows shorter than this


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        if x.device.type != "cpu" or torch.compiler.is_compiling():
            return dropout(x, self.rate)
        # A CPU draws random numbers one at a time, so cut each 64-bit draw into four.
        draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        keep = draws.view(torch.int16)[: x.numel()].view(x.shape) >= int((self.rate - 0.5) * 2**16)
        return torch.mul(x, keep.view(torch.uint8).to(x.dtype)).div_(1 - self.rate)


def split_heads(x: Tensor, parts: int, heads: int) -> Tensor:
    """[rows, n, parts * width] -> [parts, rows, heads, n, width / heads]"""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """`mask` is added to the scores."""
    if query.is_cpu:  # on rows this short, its fused kernel is up to five times slower
        scores, keys = (query @ key.mT).mul_(query.shape[-1] ** -0.5).add_(mask), key.shape[-2]
        if keys < VECTOR:
            scores = pad(scores, (0, VECTOR - keys), value=-torch.inf)
        weights = scores.softmax(-1)
        heads = (weights[..., :keys] if keys < VECTOR else weights) @ value
    else:
        heads = scaled_dot_product_attention(query, key, value, mask)
    return heads.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query_key_value = Linear(shape.width, 3 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def forward(self, x: Tensor, mask: Tensor, cache: Tensor | None = None) -> Tensor:
        """`cache` [2, rows, heads, n, ·] holds earlier keys and values, and at its end room for those of `x`."""
        projected = split_heads(self.query_key_value(self.norm(x)), 3, self.heads)
        query, key, value = projected.unbind()
        if cache is not None:
            cache[..., -x.shape[1] :, :] = projected[1:]
            key, value = cache.unbind()
        output: Tensor = self.output(attend(query, key, value, mask))
        return output


class CrossAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = Linear(shape.width, shape.width)
        self.key_value = Linear(shape.width, 2 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def remember(self, states: Tensor) -> Tensor:
        """The keys and values of the source, which every step of decoding reuses."""
        return split_heads(self.key_value(states), 2, self.heads)

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        query = split_heads(self.query(self.norm(x)), 1, self.heads).squeeze(0)
        key, value = memory.unbind()
        output: Tensor = self.output(attend(query, key, value, mask))
        return output


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.inner = Linear(shape.width, shape.feed_forward)
        self.output = Linear(shape.feed_forward, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.output(self.inner(self.norm(x)).relu())
        return output


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.dropout(self.attention(x, mask))
        return torch.add(x, self.dropout(self.feed_forward(x)))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.cross_attention = CrossAttention(shape)
        self.feed_forward = FeedForward(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(self, x: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor, cache: Tensor | None) -> Tensor:
        x = x + self.dropout(self.attention(x, mask, cache))
        x = x + self.dropout(self.cross_attention(x, memory, memory_mask))
        return torch.add(x, self.dropout(self.feed_forward(x)))
