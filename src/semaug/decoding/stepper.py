"""Running the decoder one token at a time, for a group of hypotheses of each sentence."""

import torch
from torch import Tensor

from semaug.models.products import linear
from semaug.models.rows import Rows
from semaug.models.transformer import Transformer
from semaug.text.codec import BOS, EOS, PAD, UNK

EXTRA_LENGTH = 50  # an output may be this many tokens longer than its source
BANNED = -1e9  # as a logit: finite, so that 0 · log 0 is 0
RETIRE_SHARE = 0.15  # finished sentences leave together once they are this share of the batch


class Stepper:
    """The state of decoding a batch that has one sentence a row.

    A sentence's hypotheses are the queries of one attention call. They share the source's keys, and one
    cache in which a mask picks out each one's ancestors, so beam search never moves the cache.
    """

    def __init__(self, network: Transformer, source: Rows, group: int) -> None:
        self.network = network
        self.group = group
        self.steps = 0  # taken so far
        count, length = source.tokens.shape
        self.max_steps = length - 1 + EXTRA_LENGTH
        device, a = source.tokens.device, network.architecture

        self.sentences = torch.arange(count, device=device)  # those still in the batch
        self.limits = source.segments.sum(1) - 1 + EXTRA_LENGTH
        self._memories = [memory.contiguous() for memory in network.remember(network.read(source, slots=2))]
        self._memory_mask = source.segments.bool()[:, None, None, :]
        shape = (2, count, a.heads, self.max_steps * group, a.width // a.heads)
        self._caches = [memory.new_empty(shape) for memory in self._memories]
        self._ancestors = torch.eye(group, dtype=torch.bool, device=device).repeat(count, 1, self.max_steps)

        types = torch.arange(len(network.target_embedding), device=device)
        banned = (types == PAD) | (types == BOS) | (types == UNK) | (types >= a.target_types)
        self._bias = (banned * BANNED).to(network.target_embedding.dtype)
        self._first_bias = self._bias.masked_fill(types == EOS, BANNED)

    def step(self, tokens: Tensor) -> Tensor:
        """The logits [sentences, group, types] of what follows `tokens` [sentences, group]."""
        end = (self.steps + 1) * self.group
        states = self.network.decode(
            tokens,
            tokens.new_full((1, 1), self.steps),
            self._ancestors[:, None, :, :end],
            self._memories,
            self._memory_mask,
            [cache[..., :end, :] for cache in self._caches],
        )
        bias = self._bias if self.steps else self._first_bias
        self.steps += 1
        return linear(states, self.network.target_embedding, bias)

    def follow(self, parents: Tensor) -> None:
        """Let each hypothesis continue its parent [sentences, group] within the group."""
        past = self._ancestors[..., : self.steps * self.group]
        past.copy_(past.gather(1, parents[..., None].expand_as(past)))

    def retire(self, finished: Tensor) -> Tensor | None:
        """Drop the finished sentences if there are enough, and then say which stay. This waits for the device."""
        stay = (~finished).nonzero()[:, 0]
        if len(stay) > (1 - RETIRE_SHARE) * len(finished):
            return None
        # Those that stay from the back fill the gaps at the front, so most of the cache does not move.
        gaps = finished[: len(stay)].nonzero()[:, 0]
        movers = stay[len(stay) - len(gaps) :]
        for tensor in (*self._memories, *(cache[..., : self.steps * self.group, :] for cache in self._caches)):
            tensor[:, gaps] = tensor[:, movers]
        self._memories = [memory[:, : len(stay)] for memory in self._memories]
        self._caches = [cache[:, : len(stay)] for cache in self._caches]
        stay = torch.arange(len(stay), device=stay.device).index_copy(0, gaps, movers)
        self.sentences, self.limits = self.sentences[stay], self.limits[stay]
        self._memory_mask, self._ancestors = self._memory_mask[stay], self._ancestors[stay]
        return stay
