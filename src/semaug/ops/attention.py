"""Scaled dot-product attention. The kind of its mask, which is made once for all layers, says which form runs."""

import math
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from semaug.ops.kernels.trust import Normal, Results, trusted, trusted_loop
from semaug.ops.linear import compute_dtype

VECTOR = 16  # a CPU's softmax is eight times slower on rows shorter than this
LARGEST_HEAD = 128  # for the kernels, which hold a tile's sums in registers

Order = Literal[-1, 0, 1]
EARLIER: Order = -1  # a query sees its own column and those before it,
ANYWHERE: Order = 0
LATER: Order = 1  # or those after it


class Cache(NamedTuple):
    """The keys and values of a decoder's earlier steps."""

    keys_and_values: Tensor  # [2, rows, heads, n, ·]
    columns: Tensor  # where those of this step go: one for each query, in a run. A query sees its own, and no later one


class Packed(NamedTuple):
    """The mask of the kernel for packed rows: a query sees the keys of its own segment."""

    queries: Tensor  # [rows, n]
    keys: Tensor
    order: int


class Allowed(NamedTuple):
    """The mask of the kernel for a decoding step. Of the step's own columns, it allows each query only its own."""

    keys: Tensor  # [rows, 1, queries or 1, n]


class Listed(NamedTuple):
    """The mask of a CPU's loop, which computes only the queries that it is given."""

    keys: Tensor  # as in `Allowed`
    queries: NDArray[np.int64]  # [count, 2]: the row of each, and its place in that row


Mask = Tensor | Packed | Allowed | Listed  # a tensor is added to the scores


def additive(allowed: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(allowed, dtype=compute_dtype(like)).masked_fill_(~allowed, -math.inf)


def sentence_mask(queries: Tensor, keys: Tensor | None, order: Order, like: Tensor, heads: int) -> Mask:
    """The mask that keeps sentences apart, from their segments and states. Without `keys`, it is for self-attention."""
    size, cross, keys = like.shape[-1] // heads, keys is not None, queries if keys is None else keys
    sizes = heads, size, order, cross, torch.is_grad_enabled()
    if size <= LARGEST_HEAD and trusted(_packed_attention, like.device, compute_dtype(like), *sizes):
        return Packed(queries.int(), keys.int(), order)
    same = _same_sentence(queries, keys, order)
    return Listed(same, np.argwhere(np.ones(queries.shape))) if has_loop(like, heads) else additive(same, like)


def has_loop(states: Tensor, heads: int) -> bool:
    """Whether attention over states like these takes its masks as `Listed`."""
    size = states.shape[-1] // heads
    return compute_dtype(states) == states.dtype and trusted_loop(_listed_attention, states, heads, size)


def has_step_kernel(memory: Tensor) -> bool:
    """Whether steps that attend to keys and values like these take their masks as `Allowed`."""
    heads, size = memory.shape[2], memory.shape[4]
    fits = size <= LARGEST_HEAD and not torch.is_grad_enabled()
    return fits and trusted(_step_attention, memory.device, memory.dtype, heads, size)


def split_heads(x: Tensor, parts: int, heads: int) -> Tensor:
    """[rows, n, parts * width] -> [parts, rows, heads, n, width / heads]"""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def attend_to_self(projected: Tensor, heads: int, mask: Mask, cache: Cache | None = None) -> Tensor:
    """The heads' weighted values, side by side, from queries, keys and values side by side. It fills the `cache`."""
    if isinstance(mask, Packed):
        return _over_packed([projected], heads, mask)
    if isinstance(mask, Allowed | Listed):
        memory, columns = cache or (split_heads(projected, 3, heads)[1:], None)
        return _in_step(projected, memory, mask, columns)
    parts = split_heads(projected, 3, heads)
    query, key, value = parts.unbind()
    if cache is not None:
        key, value = cache.keys_and_values.index_copy_(3, cache.columns, parts[1:]).unbind()
    return _attend(query, key, value, mask)


def attend_to_memory(query: Tensor, memory: Tensor, mask: Mask) -> Tensor:
    """The same for keys and values [2, rows, heads, n, ·] from elsewhere."""
    if isinstance(mask, Packed):  # this undoes `split_heads` without a copy
        return _over_packed([query, memory.permute(1, 3, 0, 2, 4).flatten(2)], memory.shape[2], mask)
    if isinstance(mask, Allowed | Listed):
        return _in_step(query, memory, mask, None)
    key, value = memory.unbind()
    return _attend(split_heads(query, 1, memory.shape[2]).squeeze(0), key, value, mask)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.is_cpu:  # on rows this short, its fused kernel is up to five times slower
        scores, keys = mask.add(query @ key.mT, alpha=query.shape[-1] ** -0.5), key.shape[-2]
        if keys < VECTOR:
            scores = pad(scores, (0, VECTOR - keys), value=-torch.inf)
        weights = scores.softmax(-1)
        heads = (weights[..., :keys] if keys < VECTOR else weights) @ value
    else:
        heads = scaled_dot_product_attention(query, key, value, mask)
    return heads.transpose(1, 2).flatten(2)


def _same_sentence(queries: Tensor, keys: Tensor, order: int) -> Tensor:
    """[rows, 1, queries, keys] from segments. Padding may look anywhere, so no softmax is over nothing."""
    queries = queries[:, None, :, None]
    same = (queries == keys[:, None, None, :]) | (queries == 0)
    if order == ANYWHERE:
        return same
    return same.tril() if order == EARLIER else same.triu()


def _over_packed(projections: list[Tensor], heads: int, mask: Packed) -> Tensor:
    from semaug.ops.kernels import packed_attention

    # A custom op's first call imports torch's compiler, which a job that only decodes need not wait for.
    plain = not (torch.is_grad_enabled() or torch.compiler.is_compiling())
    function = packed_attention.forward if plain else packed_attention.differentiable
    output: Tensor = function(projections, mask.queries, mask.keys, heads, mask.order)[0]
    return output


def _in_step(projected: Tensor, memory: Tensor, mask: Allowed | Listed, columns: Tensor | None) -> Tensor:
    if isinstance(mask, Listed):
        from semaug.ops.loops.attention import attend

        return attend(projected, memory, *mask, columns)
    from semaug.ops.kernels import step_attention

    return step_attention.attend(projected, memory, mask.keys, columns)


def _packed_attention(normal: Normal, heads: int, size: int, order: int, cross: bool, backward: bool) -> Results:
    """The trial: sentences that straddle tiles, a row of padding, and sources of other lengths."""
    width, columns = heads * size, torch.arange(80, device=normal(1).device)
    queries = torch.stack([(columns // 23 + 1) * (columns < 75), (columns > 69) + 1, columns * 0]).int()
    keys = queries[:, 8:] if cross else queries
    inputs = [normal(3, 80, width), normal(3, 72, 2 * width)] if cross else [normal(3, 80, 3 * width)]
    real, upstream = (queries > 0)[..., None], normal(3, 80, width)

    def results(mask: Mask) -> list[Tensor]:
        first, *rest = (one.requires_grad_(backward) for one in inputs)
        with torch.set_grad_enabled(backward):
            if cross:
                output = attend_to_memory(first, split_heads(rest[0], 2, heads), mask) * real
            else:
                output = attend_to_self(first, heads, mask) * real
        return [output, *(torch.autograd.grad(output, inputs, upstream) if backward else ())]

    return results(Packed(queries, keys, order)), results(additive(_same_sentence(queries, keys, order), upstream))


def _listed_attention(normal: Normal, heads: int, size: int) -> Results:
    return _step_attention(normal, heads, size, listed=True)


def _step_attention(normal: Normal, heads: int, size: int, listed: bool = False) -> Results:
    """The trial: more queries than a tile has, in the middle of a cache that is laid out by columns."""
    rows, queries, filled, room, width = 2, 18, 37, 64, heads * size
    projected, query = normal(rows, queries, 3 * width), normal(rows, queries, width)
    past, memory = normal(room, 2, rows, heads, size).permute(1, 2, 3, 0, 4), normal(2, rows, heads, 40, size)
    columns = torch.arange(room, device=past.device)
    new = columns[filled : filled + queries].clone()
    ancestors = (normal(rows, 1, queries, room) > 0.5) & (columns < filled) | (columns == new[:, None])
    source = normal(rows, 1, 1, 40) > 0

    def results(own: Mask, other: Mask) -> list[Tensor]:
        cache = Cache(past.clone(), new)
        return [attend_to_self(projected, heads, own, cache), cache[0], attend_to_memory(query, memory, other)]

    every = np.argwhere(np.ones((rows, queries)))
    masks = (Listed(allowed, every) if listed else Allowed(allowed) for allowed in (ancestors, source))
    return results(*masks), results(additive(ancestors, past), additive(source, past))
