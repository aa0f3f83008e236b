"""The Transformer's memory of a batch that is being decoded."""

from collections.abc import Callable

import torch
from torch import Tensor

from semaug.models.encoder_decoder import EncoderDecoder, LatentDecoding, of_parents
from semaug.models.latents import Draw
from semaug.models.rows import Rows
from semaug.ops.attention import Allowed, Cache, Mask, additive, has_step_kernel
from semaug.ops.logits import Logits

SPARE = 6  # steps for which there is room at first, beyond the length of the source


class KVCache(LatentDecoding):
    """The keys and values of the sources, and of the steps so far.

    A sentence's hypotheses are the queries of one attention call. They share the source's keys, and one cache in
    which a mask picks out each one's ancestors, so beam search never moves the cache.
    """

    def __init__(
        self,
        network: EncoderDecoder,
        remember: Callable[[Tensor], list[Tensor]],
        decode: Callable[..., tuple[Tensor, Draw | None]],
        states: Tensor,
        source: Rows,
        group: int,
        steps: int,
    ) -> None:
        super().__init__(network, states, source, group)
        self._network, self._decode, self._fixed, self._filled = network, decode, False, 0
        self._w: Tensor | None = None
        count, device = len(source.tokens), states.device
        self._memories = [memory if self.sparse else memory.contiguous() for memory in remember(states)]
        self._by_kernel = has_step_kernel(self._memories[0])
        self._memory_mask = source.segments.bool()[:, None, None, :]
        self._caches = [memory[..., :0, :] for memory in self._memories]
        self._ancestors = torch.zeros(count, group, steps * group, dtype=torch.bool, device=device)
        self._itself = torch.eye(group, dtype=torch.bool, device=device)
        self._columns = torch.arange(group, device=device)  # of the next step

    @property
    def _end(self) -> int | None:
        """The columns that are looked at: those that are filled or, for steps of one shape, all."""
        return None if self._fixed else self._filled

    def _make_room(self, columns: int) -> None:
        """A step's columns lie together, so it writes one run of memory. Few sentences ever need all their room."""
        for i, old in enumerate(self._caches):
            _, count, heads, _, size = old.shape
            self._caches[i] = old.new_empty(columns, 2, count, heads, size).permute(1, 2, 3, 0, 4)
            self._caches[i][..., : self._filled, :] = old[..., : self._filled, :]

    def _fill(self, columns: int) -> None:
        if not self._fixed and self._filled + columns > self._caches[0].shape[3]:
            as_the_source = (self._memory_mask.shape[-1] + SPARE) * self._group
            self._make_room(min(2 * self._filled + as_the_source, self._ancestors.shape[2]))
        self._filled += columns

    def _mask(self, allowed: Tensor) -> Mask:
        return Allowed(allowed) if self._by_kernel else additive(allowed, self._memories[0])

    def step(self, tokens: Tensor, bans: Tensor) -> Logits:
        # At first a sentence's hypotheses are all alike, so one stands for them, in one column.
        queries = self._group if self._steps or self._fixed or self.keys is not None else 1
        if not self._steps:
            self._w = self._draw_w()
        self._steps += 1
        self._fill(queries)
        columns, itself = self._columns[:queries], self._itself if queries > 1 else self._itself.any(1, keepdim=True)
        self._ancestors.index_copy_(2, columns, itself.expand(len(tokens), -1, -1))
        states, _ = self._decode(
            tokens[:, :queries],
            (columns[None, :1] + self._group - 1) // self._group,
            self._mask(self._ancestors[:, None, :queries, : self._end]),
            self._memories,
            self._mask(self._memory_mask),
            [Cache(cache[..., : self._end, :], columns) for cache in self._caches],
            None if self._w is None else self._w[:, :queries],
            None,
            self._noise(self._steps) if self._network.word_latent else None,
        )
        self._columns += queries
        return self._network.output.logits(states, bans).expand(-1, self._group, -1)

    def reorder(self, parents: Tensor) -> None:
        past = self._ancestors[..., : self._end]
        past.copy_(of_parents(past, parents))
        self._w = None if self._w is None else of_parents(self._w, parents)

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        super().keep(stay, gaps)
        self._w = None if self._w is None else self._w[stay]
        movers = stay[gaps]
        for tensor in (*self._memories, *(cache[..., : self._end, :] for cache in self._caches)):
            _move(tensor, gaps, movers)
        self._memories = [memory[:, : len(stay)] for memory in self._memories]
        self._caches = [cache[:, : len(stay)] for cache in self._caches]
        self._memory_mask, self._ancestors = self._memory_mask[stay], self._ancestors[stay]

    def fix(self) -> list[Tensor]:
        if not self._fixed:
            self._make_room(self._ancestors.shape[2])
        for cache in self._caches if not (self._fixed or self._by_kernel) else ():
            cache[..., self._end :, :] = 0  # a masked value must still be finite, unless it is never read
        self._fixed = True
        return [*self._memories, *self._caches, self._memory_mask, self._ancestors, self._columns]


def _move(tensor: Tensor, gaps: Tensor, movers: Tensor) -> None:
    """On a CPU, NumPy copies whole runs four times as fast as torch. It takes the numbers as bytes."""
    if tensor.is_cpu:
        array = tensor.view(torch.uint8).numpy()
        array[:, gaps.numpy()] = array[:, movers.numpy()]
    else:
        tensor[:, gaps] = tensor[:, movers]
