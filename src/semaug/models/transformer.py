"""The Transformer, with or without an SCN between its encoder and decoder."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from semaug.models.architecture import Architecture
from semaug.models.layers import DecoderLayer, Dropout, EncoderLayer
from semaug.models.network import Decoding, Network, Output, aligned
from semaug.models.rows import Rows, additive, earlier_in_sentence, same_sentence
from semaug.models.scn import SCN
from semaug.text.codec import BOS


class Transformer(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.target_embedding = _embedding(a.target_types, a.width)
        self.source_embedding = None if a.shared_embeddings else _embedding(a.source_types, a.width)
        self.dropout = Dropout(a.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(a) for _ in range(a.encoder_layers))
        self.encoder_norm = nn.LayerNorm(a.width) if a.norm == "pre" else nn.Identity()
        self.decoder = nn.ModuleList(DecoderLayer(a) for _ in range(a.decoder_layers))
        self.decoder_norm = nn.LayerNorm(a.width) if a.norm == "pre" else nn.Identity()
        self.scn = SCN(a.width) if a.scn else None
        self.output_bias = nn.Parameter(torch.zeros(aligned(a.target_types))) if a.output_bias else None

    @property
    def target_types(self) -> int:
        return self.architecture.target_types

    @property
    def output(self) -> Output:
        return Output(self.target_embedding, self.output_bias)

    def initialise(self) -> "Transformer":
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        for embedding in (self.target_embedding, self.source_embedding):
            if embedding is not None:
                nn.init.normal_(embedding, std=self.architecture.width**-0.5)
        return self

    def embed(self, embedding: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        width = embedding.shape[1]
        frequencies = 10_000 ** (torch.arange(0, width, 2, device=tokens.device) / -width)
        angles = positions[..., None] * frequencies
        sinusoids = torch.cat([angles.sin(), angles.cos()], dim=-1).to(embedding.dtype)
        embedded: Tensor = self.dropout(nn.functional.embedding(tokens, embedding) * math.sqrt(width) + sinusoids)
        return embedded

    def encode(self, source: Rows) -> Tensor:
        """H, the output of the top layer: [rows, width of a row, model width]."""
        embedding = self.target_embedding if self.source_embedding is None else self.source_embedding
        x = self.embed(embedding, source.tokens, source.positions)
        mask = additive(same_sentence(source.segments, source.segments), x)
        for layer in self.encoder:
            x = layer(x, mask)
        states: Tensor = self.encoder_norm(x)
        return states

    def read(self, source: Rows, slots: int) -> Tensor:
        """The states that the decoder attends to when translating. The SCN's z is its mean."""
        states = self.encode(source)
        if self.scn is None:
            return states
        return self.scn.augment(states, source, self.scn.distribution(states, source, slots).mean)[0]

    def remember(self, states: Tensor) -> list[Tensor]:
        return [layer.cross_attention.remember(states) for layer in cast(Iterator[DecoderLayer], self.decoder)]

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        mask: Tensor,
        memories: Sequence[Tensor],
        memory_mask: Tensor,
        caches: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """The states that predict what follows `tokens`."""
        x = self.embed(self.target_embedding, tokens, positions)
        mask, memory_mask = additive(mask, x), additive(memory_mask, x)
        for i, layer in enumerate(self.decoder):
            x = layer(x, mask, memories[i], memory_mask, None if caches is None else caches[i])
        states: Tensor = self.decoder_norm(x)
        return states

    def force(self, states: Tensor, source: Rows, target: Rows) -> Tensor:
        """Teacher forcing: the states that predict each target token from those before it."""
        previous = target.tokens.roll(1, dims=1).masked_fill(target.positions == 0, BOS)
        mask, memory_mask = earlier_in_sentence(target.segments), same_sentence(target.segments, source.segments)
        return self.decode(previous, target.positions, mask, self.remember(states), memory_mask)

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        a = self.architecture
        keys_and_values = (length + group * steps) * a.decoder_layers * 2 * a.width * self.dtype.itemsize
        encoding = length * (a.feed_forward + 8 * a.width + length) * 4
        return keys_and_values + encoding + group * group * steps * 6

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return Caches(self, source, group, steps)


class Caches(Decoding):
    """A sentence's hypotheses are the queries of one attention call.

    They share the source's keys, and one cache in which a mask picks out each one's ancestors, so beam search
    never moves the cache.
    """

    def __init__(self, network: Transformer, source: Rows, group: int, steps: int) -> None:
        self._network, self._group, self._steps = network, group, 0
        count, a = len(source.tokens), network.architecture
        self._memories = [memory.contiguous() for memory in network.remember(network.read(source, slots=2))]
        self._memory_mask = source.segments.bool()[:, None, None, :]
        shape = (2, count, a.heads, steps * group, a.width // a.heads)
        self._caches = [memory.new_empty(shape) for memory in self._memories]
        self._ancestors = torch.eye(group, dtype=torch.bool, device=source.tokens.device).repeat(count, 1, steps)

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        end = (self._steps + 1) * self._group
        states = self._network.decode(
            tokens,
            tokens.new_full((1, 1), self._steps),
            self._ancestors[:, None, :, :end],
            self._memories,
            self._memory_mask,
            [cache[..., :end, :] for cache in self._caches],
        )
        self._steps += 1
        return self._network.output.logits(states, bans)

    def follow(self, parents: Tensor) -> None:
        past = self._ancestors[..., : self._steps * self._group]
        past.copy_(past.gather(1, parents[..., None].expand_as(past)))

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        movers = stay[gaps]
        for tensor in (*self._memories, *(cache[..., : self._steps * self._group, :] for cache in self._caches)):
            tensor[:, gaps] = tensor[:, movers]
        self._memories = [memory[:, : len(stay)] for memory in self._memories]
        self._caches = [cache[:, : len(stay)] for cache in self._caches]
        self._memory_mask, self._ancestors = self._memory_mask[stay], self._ancestors[stay]


def _embedding(types: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(aligned(types), width))
