"""Random numbers that are functions of counters, so that batching, sharding and the device change no draw."""

from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Keys = TypeVar("Keys", NDArray[np.int64], Tensor)


def branch(keys: Keys, counters: Keys) -> Keys:
    """A new key for each of `counters`, along a new last dimension."""
    return mix(keys[..., None] + counters)


def mix(x: Keys) -> Keys:
    """SplitMix64 on signed integers, which is all that torch can multiply."""
    x = (x + 1) * (0x9E3779B97F4A7C15 - 2**64)
    x = (x ^ _high_bits(x, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ _high_bits(x, 37)) * (0x94D049BB133111EB - 2**64)
    return x ^ _high_bits(x, 33)


def _high_bits(x: Keys, count: int) -> Keys:
    bits: Keys = (x >> (64 - count)) & (2**count - 1)
    return bits


def keys_of(seed: int, lines: NDArray[np.integer], samples: int) -> NDArray[np.int64]:
    """[lines, samples]"""
    return np.asarray(branch(branch(mix(np.array([seed])), lines.astype(np.int64)), np.arange(samples))[0])


def uniforms(seed: int, lines: NDArray[np.integer], samples: int, steps: int) -> NDArray[np.float32]:
    """[lines, samples, steps] numbers in [0, 1), each a function of its seed, line, sample and step alone."""
    return np.asarray(_high_bits(branch(keys_of(seed, lines, samples), np.arange(steps)), 24) / 2**24, np.float32)


def normals(keys: Tensor, size: int) -> Tensor:
    """`size` standard normal numbers for each key."""
    bits = _high_bits(branch(keys, torch.arange(size, device=keys.device)), 23)
    return torch.erfinv((bits + 0.5) / 2**22 - 1) * 2**0.5
