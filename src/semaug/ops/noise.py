"""Random numbers that are functions of counters, so that batching, sharding and the device change no draw."""

import torch
from torch import Tensor


def branch(keys: Tensor, count: int) -> Tensor:
    """So many new keys for each, along a new last dimension."""
    return mix(keys[..., None] + torch.arange(count, device=keys.device))


def mix(x: Tensor) -> Tensor:
    """SplitMix64 on signed integers, which is all that torch can multiply."""
    x = (x + 1) * (0x9E3779B97F4A7C15 - 2**64)
    x = (x ^ _high_bits(x, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ _high_bits(x, 37)) * (0x94D049BB133111EB - 2**64)
    return x ^ _high_bits(x, 33)


def _high_bits(x: Tensor, count: int) -> Tensor:
    return torch.bitwise_and(x >> (64 - count), 2**count - 1)


def keys_of(seed: int, lines: Tensor) -> Tensor:
    """A key for each line's number."""
    return mix(mix(lines.new_tensor(seed)) + lines)


def uniforms(keys: Tensor, size: int) -> Tensor:
    """`size` numbers in [0, 1) for each key."""
    return _high_bits(branch(keys, size), 24) / 2**24


def normals(keys: Tensor, size: int) -> Tensor:
    """`size` standard normal numbers for each key."""
    bits = _high_bits(branch(keys, size), 23)
    return torch.erfinv((bits + 0.5) / 2**22 - 1) * 2**0.5
