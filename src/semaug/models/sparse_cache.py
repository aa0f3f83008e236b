"""The Transformer's memory of a batch on a CPU, where a step's time goes with the hypotheses that it computes."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.models.kv_cache import KVCache
from semaug.ops.attention import Cache, Listed
from semaug.ops.logits import Distinct, Logits
from semaug.text.codec import EOS, PAD

SIZE_BITS = 5  # a step's size is rounded up to so many significant bits, since oneDNN prepares a kernel for each


class SparseCache(KVCache):
    """A cache whose steps leave out ended hypotheses, and compute one of those that have written the same words."""

    sparse = True

    @cached_property
    def _leaders(self) -> Ints:
        """Of each hypothesis, the first in its group that is alike. At first they all are."""
        return np.zeros(self._ancestors.shape[:2], int)

    def step(self, tokens: Tensor, bans: Tensor) -> Logits:
        words, group = tokens.numpy(), self._group
        prefixes = words * group + self._leaders
        self._leaders = leaders = (prefixes[:, :, None] == prefixes[:, None, :]).argmax(-1)
        computed = (leaders == np.arange(group)) & (words != PAD) & (words != EOS)
        computed[0, 0] |= not computed.any()  # a model that has diverged writes only PAD
        rows = np.where(computed, computed.cumsum().reshape(words.shape) - 1, -1)
        queries = np.argwhere(computed)
        if torch.get_num_threads() > 1:
            queries = queries.take(np.arange(min(_rounded(len(queries)), words.size)), 0, mode="clip")

        columns = torch.tensor([self._filled])
        np.put_along_axis(self._ancestors.numpy(), self._filled + leaders[..., None], True, 2)
        self._fill(group)
        states, _ = self._decode(
            torch.from_numpy(words[None, *queries.T]),
            columns[None] // group,
            Listed(self._ancestors[:, None, :, : self._filled], queries),
            self._memories,
            Listed(self._memory_mask, queries),
            [Cache(cache, columns) for cache in self._caches],
            *(None, None, None),
        )
        logits = self._network.output.logits(states[0], bans)
        return Distinct(logits, torch.from_numpy(np.take_along_axis(rows, leaders, 1)))

    def reorder(self, parents: Tensor) -> None:
        past, sentences = self._ancestors.numpy()[..., : self._filled], np.arange(len(parents))[:, None]
        past[:], self._leaders = past[sentences, parents.numpy()], self._leaders[sentences, parents.numpy()]

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        super().keep(stay, gaps)
        self._leaders = self._leaders[stay.numpy()]


def _rounded(count: int) -> int:
    unit = 1 << max(0, count.bit_length() - SIZE_BITS)
    return -(-count // unit) * unit
