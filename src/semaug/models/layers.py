"""The Transformer layer. The same code serves packed rows and cached decoding."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import gelu, silu

from semaug.models.architecture import Activation, Architecture
from semaug.ops.attention import Cache, Mask, attend_to_memory, attend_to_self, split_heads
from semaug.ops.dropout import Dropout
from semaug.ops.fused import add_and_norm, rectified
from semaug.ops.linear import Linear

ACTIVATED: dict[Activation, Callable[[Linear, Tensor], Tensor]] = {
    "relu": rectified,
    "gelu": lambda layer, x: gelu(layer(x)),
    "swish": lambda layer, x: silu(layer(x)),
}


class Stream(NamedTuple):
    """The residual stream. A block's output waits beside it, to be added in the same pass as the next norm."""

    x: Tensor
    branch: Tensor | None = None
    places: Tensor | None = None  # of each query in `x`, where the first layer's input holds each word once

    def total(self) -> Tensor:
        return self.x if self.branch is None else self.x + self.branch

    def normed(self, norm: nn.Module) -> Tensor:
        if self.branch is not None and isinstance(norm, nn.LayerNorm):
            return add_and_norm(self.x, self.branch, norm)[1]
        total: Tensor = norm(self.total())
        return total


class Block(nn.Module):
    """A residual branch, normalised at its input or after its sum."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm_first = shape.norm == "pre"
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = Dropout(shape.dropout)

    def enter(self, stream: Stream) -> tuple[Tensor, Tensor]:
        """The stream's sum, and the branch's input."""
        if self.norm_first and stream.branch is not None:
            return add_and_norm(stream.x, stream.branch, self.norm)
        x = stream.total()
        return x, self.norm.forward(x) if self.norm_first else x

    def leave(self, x: Tensor, branch: Tensor) -> Stream:
        branch = self.dropout(branch)
        return Stream(x, branch) if self.norm_first else Stream(add_and_norm(x, branch, self.norm)[1])


class SelfAttention(Block):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.heads = shape.heads
        self.query_key_value = Linear(shape.width, 3 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def forward(self, stream: Stream, mask: Mask, cache: Cache | None = None) -> Stream:
        """The stream after attending to itself, and to what is in the `cache`."""
        x, h = self.enter(stream)
        projected = self.query_key_value(h)
        if stream.places is not None:
            x, projected = (one[0].index_select(0, stream.places)[None] for one in (x, projected))
        return self.leave(x, self.output(attend_to_self(projected, self.heads, mask, cache)))


class CrossAttention(Block):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.heads = shape.heads
        self.query = Linear(shape.width, shape.width)
        self.key_value = Linear(shape.width, 2 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def remember(self, states: Tensor) -> Tensor:
        """The keys and values of the source, which every step of decoding reuses."""
        return split_heads(self.key_value(states), 2, self.heads)

    def forward(self, stream: Stream, memory: Tensor, mask: Mask) -> Stream:
        x, h = self.enter(stream)
        return self.leave(x, self.output(attend_to_memory(self.query(h), memory, mask)))


class FeedForward(Block):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.activation = shape.activation
        self.inner = Linear(shape.width, shape.feed_forward)
        self.output = Linear(shape.feed_forward, shape.width)

    def forward(self, stream: Stream) -> Stream:
        x, h = self.enter(stream)
        return self.leave(x, self.output(ACTIVATED[self.activation](self.inner, h)))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, stream: Stream, mask: Mask) -> Stream:
        return self.feed_forward.forward(self.attention(stream, mask))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.cross_attention = CrossAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, stream: Stream, mask: Mask, memory: Tensor, memory_mask: Mask, cache: Cache | None) -> Stream:
        stream = self.attention(stream, mask, cache)
        return self.feed_forward.forward(self.cross_attention(stream, memory, memory_mask))
