"""The Transformer, and its forms of SENT and SDEC."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from semaug.data.packing import slots
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder, previous_tokens, words
from semaug.models.kv_cache import KVCache
from semaug.models.latents import Draw, Latent, SentenceLatent
from semaug.models.layers import DecoderLayer, EncoderLayer, Stream
from semaug.models.network import Decoding, Output, aligned
from semaug.models.rows import Rows
from semaug.models.scn import SCN
from semaug.models.sparse_cache import SparseCache
from semaug.ops.attention import ANYWHERE, EARLIER, LATER, Cache, Listed, Mask, has_loop, sentence_mask
from semaug.ops.dropout import Dropout
from semaug.ops.linear import Linear


class Transformer(EncoderDecoder):
    """The Transformer of Vaswani et al. (2017). The target's embeddings are the output layer too.

    w is added to every input of the decoder. SDEC's zᵢ is drawn from the state between the lower and the upper half
    of its layers, and added to that state, so all positions are trained at once.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, architecture.width)
        a, k = architecture, architecture.latent_size
        self.dropout = Dropout(a.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(a) for _ in range(a.encoder_layers))
        self.encoder_norm = nn.LayerNorm(a.width) if a.norm == "pre" else nn.Identity()
        self.decoder = nn.ModuleList(DecoderLayer(a) for _ in range(a.decoder_layers))
        self.decoder_norm = nn.LayerNorm(a.width) if a.norm == "pre" else nn.Identity()
        self.scn = SCN(a.width) if a.scn else None
        self.output_bias = nn.Parameter(torch.zeros(aligned(a.target_types))) if a.output_bias else None
        self.sentence_latent = self.word_latent = None
        if a.latent:
            self.sentence_latent = SentenceLatent(a.width, k)
            self.target_encoder, self.from_w = EncoderLayer(a), Linear(k, a.width, bias=False)
        if a.latent == "sdec":
            self.word_latent = Latent(a.width, a.width, k, residual=True)
            self.look_ahead, self.from_z = EncoderLayer(a), Linear(k, a.width, bias=False)

    @property
    def output(self) -> Output:
        return Output(self.target_embedding, self.output_bias)

    @property
    def replayable(self) -> bool:
        return self.sentence_latent is None

    def slots(self, width: int) -> int:
        return slots(width)

    def embed(self, embedding: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        width = span = embedding.shape[1]
        if self.architecture.sinusoids == "fairseq":
            positions, span = positions + 2, width - 2
        frequencies = 10_000 ** (torch.arange(0, width, 2, device=tokens.device) / -span)
        angles = positions[..., None] * frequencies
        sinusoids = torch.cat([angles.sin(), angles.cos()], dim=-1).to(embedding.dtype)
        embedded: Tensor = self.dropout(words(embedding, tokens) + sinusoids)
        return embedded

    def encode(self, source: Rows) -> Tensor:
        x = self.embed(self.source_table, source.tokens, source.positions)
        stream, mask = Stream(x), sentence_mask(source.segments, None, ANYWHERE, x, self.architecture.heads)
        for layer in self.encoder:
            stream = layer(stream, mask)
        return stream.normed(self.encoder_norm)

    def encode_target(self, target: Rows) -> tuple[Tensor, Tensor | None]:
        e, segments = self.embed(self.target_embedding.detach(), target.tokens, target.positions), target.segments
        stream, heads = Stream(e), self.architecture.heads
        whole = _standard(self.target_encoder(stream, sentence_mask(segments, None, ANYWHERE, e, heads)).total())
        if self.word_latent is None:
            return whole, None
        return whole, _standard(self.look_ahead(stream, sentence_mask(segments, None, LATER, e, heads)).total())

    def remember(self, states: Tensor) -> list[Tensor]:
        return [layer.cross_attention.remember(states) for layer in cast(Iterator[DecoderLayer], self.decoder)]

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        mask: Mask,
        memories: Sequence[Tensor],
        memory_mask: Mask,
        caches: Sequence[Cache] | None,
        w: Tensor | None,
        ahead: Tensor | None,
        noise: Tensor | None,
    ) -> tuple[Tensor, Draw | None]:
        """The states that predict what follows `tokens`, and the word latents behind them."""
        places = None
        if caches and isinstance(mask, Listed):  # all at one position, so equal words have equal keys and values
            distinct, places = map(torch.from_numpy, np.unique(tokens.numpy()[0], return_inverse=True))
            tokens = distinct[None]
        x, draw = self.embed(self.target_embedding, tokens, positions), None
        if w is not None:
            x = x + self.from_w(w)
        stream = Stream(x, None, places)
        for i, layer in enumerate(self.decoder):
            if self.word_latent and i == len(self.decoder) // 2:
                x = stream.total()
                draw = self.word_latent(_standard(x), ahead, noise)
                stream = Stream(x + self.from_z(draw.z.to(x.dtype)))
            stream = layer(stream, mask, memories[i], memory_mask, None if caches is None else caches[i])
        return stream.normed(self.decoder_norm), draw

    def decode_target(
        self, states: Tensor, source: Rows, target: Rows, w: Tensor | None, ahead: Tensor | None, noise: Tensor | None
    ) -> tuple[Tensor, Draw | None]:
        like, heads = self.target_embedding, self.architecture.heads
        mask = sentence_mask(target.segments, None, EARLIER, like, heads)
        memory_mask = sentence_mask(target.segments, source.segments, ANYWHERE, like, heads)
        previous, memories = previous_tokens(target), self.remember(states)
        return self.decode(previous, target.positions, mask, memories, memory_mask, None, w, ahead, noise)

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        a = self.architecture
        keys_and_values = (length + group * steps) * a.decoder_layers * 2 * a.width * self.dtype.itemsize
        encoding = length * (a.feed_forward + 8 * a.width + length) * 4
        return keys_and_values + encoding + group * group * steps * 6

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        states = self.read(source, slots=2)
        kind = SparseCache if self.sentence_latent is None and has_loop(states, self.architecture.heads) else KVCache
        return kind(self, self.remember, self.decode, states, source, group, steps)


def _standard(x: Tensor) -> Tensor:
    """`x` at unit scale. A pre-norm layer's output has none fixed, and would saturate the tanh of a latent's head."""
    return nn.functional.layer_norm(x, x.shape[-1:])
