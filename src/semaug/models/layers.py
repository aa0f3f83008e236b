"""The Transformer layer. The same code serves packed rows and cached decoding."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn.functional import gelu, relu, silu

from semaug.models.architecture import Activation, Architecture
from semaug.ops.attention import Cache, attend, split_heads
from semaug.ops.dropout import Dropout
from semaug.ops.linear import Linear

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {"relu": relu, "gelu": gelu, "swish": silu}


class Block(nn.Module):
    """A residual branch, normalised at its input or after its sum."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm_first = shape.norm == "pre"
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = Dropout(shape.dropout)

    def enter(self, x: Tensor) -> Tensor:
        return self.norm.forward(x) if self.norm_first else x

    def leave(self, x: Tensor, branch: Tensor) -> Tensor:
        x = x + self.dropout(branch)
        return x if self.norm_first else self.norm.forward(x)


class SelfAttention(Block):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.heads = shape.heads
        self.query_key_value = Linear(shape.width, 3 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def forward(self, x: Tensor, mask: Tensor, cache: Cache | None = None) -> Tensor:
        """`x` after attending to itself, and to what is in the `cache`."""
        projected = split_heads(self.query_key_value(self.enter(x)), 3, self.heads)
        query, key, value = projected.unbind()
        if cache is not None:
            key, value = cache.keys_and_values.index_copy_(3, cache.columns, projected[1:]).unbind()
        return self.leave(x, self.output(attend(query, key, value, mask)))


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

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        query = split_heads(self.query(self.enter(x)), 1, self.heads).squeeze(0)
        key, value = memory.unbind()
        return self.leave(x, self.output(attend(query, key, value, mask)))


class FeedForward(Block):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.activation = ACTIVATIONS[shape.activation]
        self.inner = Linear(shape.width, shape.feed_forward)
        self.output = Linear(shape.feed_forward, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(x, self.output(self.activation(self.inner(self.enter(x)))))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.feed_forward.forward(self.attention(x, mask))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.cross_attention = CrossAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, x: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor, cache: Cache | None) -> Tensor:
        x = self.attention(x, mask, cache)
        return self.feed_forward.forward(self.cross_attention(x, memory, memory_mask))
