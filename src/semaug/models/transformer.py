"""The Transformer, with or without an SCN between its encoder and decoder."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from semaug.experiment.settings import Count, Shape
from semaug.models.layers import DecoderLayer, Dropout, EncoderLayer
from semaug.models.rows import Rows, additive, earlier_in_sentence, same_sentence
from semaug.models.scn import SCN
from semaug.text.codec import BOS

ALIGNMENT = 64  # embeddings have a multiple of this many rows, which matrix kernels like


class Architecture(Shape):
    source_types: Count
    target_types: Count
    shared_embeddings: bool  # between the languages; the target's are always the output layer too
    scn: bool = False


class Transformer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.target_embedding = _embedding(a.target_types, a.width)
        self.source_embedding = None if a.shared_embeddings else _embedding(a.source_types, a.width)
        self.dropout = Dropout(a.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(a) for _ in range(a.encoder_layers))
        self.encoder_norm = nn.LayerNorm(a.width)
        self.decoder = nn.ModuleList(DecoderLayer(a) for _ in range(a.decoder_layers))
        self.decoder_norm = nn.LayerNorm(a.width)
        self.scn = SCN(a.width) if a.scn else None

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
        """The states that predict what follows `tokens`. Their logits are products with `target_embedding`."""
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


def _embedding(types: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(math.ceil(types / ALIGNMENT) * ALIGNMENT, width))
