"""The Transformer, and its forms of SENT and SDEC."""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from semaug.data.packing import slots
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder, LatentDecoding, of_parents, previous_tokens, words
from semaug.models.latents import Draw, Latent, SentenceLatent
from semaug.models.layers import DecoderLayer, EncoderLayer
from semaug.models.network import Decoding, Output, aligned
from semaug.models.rows import Rows, additive, earlier_in_sentence, later_in_sentence, same_sentence
from semaug.models.scn import SCN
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

    def slots(self, width: int) -> int:
        return slots(width)

    def embed(self, embedding: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        width = embedding.shape[1]
        frequencies = 10_000 ** (torch.arange(0, width, 2, device=tokens.device) / -width)
        angles = positions[..., None] * frequencies
        sinusoids = torch.cat([angles.sin(), angles.cos()], dim=-1).to(embedding.dtype)
        embedded: Tensor = self.dropout(words(embedding, tokens) + sinusoids)
        return embedded

    def encode(self, source: Rows) -> Tensor:
        x = self.embed(self.source_table, source.tokens, source.positions)
        mask = additive(same_sentence(source.segments, source.segments), x)
        for layer in self.encoder:
            x = layer(x, mask)
        states: Tensor = self.encoder_norm(x)
        return states

    def encode_target(self, target: Rows) -> tuple[Tensor, Tensor | None]:
        e, segments = self.embed(self.target_embedding.detach(), target.tokens, target.positions), target.segments
        whole = _standard(self.target_encoder(e, additive(same_sentence(segments, segments), e)))
        if self.word_latent is None:
            return whole, None
        return whole, _standard(self.look_ahead(e, additive(later_in_sentence(segments), e)))

    def remember(self, states: Tensor) -> list[Tensor]:
        return [layer.cross_attention.remember(states) for layer in cast(Iterator[DecoderLayer], self.decoder)]

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        mask: Tensor,
        memories: Sequence[Tensor],
        memory_mask: Tensor,
        caches: Sequence[Tensor] | None,
        w: Tensor | None,
        ahead: Tensor | None,
        noise: Tensor | None,
    ) -> tuple[Tensor, Draw | None]:
        """The states that predict what follows `tokens`, and the word latents behind them."""
        x, draw = self.embed(self.target_embedding, tokens, positions), None
        if w is not None:
            x = x + self.from_w(w)
        mask, memory_mask = additive(mask, x), additive(memory_mask, x)
        for i, layer in enumerate(self.decoder):
            if self.word_latent and i == len(self.decoder) // 2:
                draw = self.word_latent(_standard(x), ahead, noise)
                x = x + self.from_z(draw.z.to(x.dtype))
            x = layer(x, mask, memories[i], memory_mask, None if caches is None else caches[i])
        return self.decoder_norm(x), draw

    def decode_target(
        self, states: Tensor, source: Rows, target: Rows, w: Tensor | None, ahead: Tensor | None, noise: Tensor | None
    ) -> tuple[Tensor, Draw | None]:
        mask, memory_mask = earlier_in_sentence(target.segments), same_sentence(target.segments, source.segments)
        previous, memories = previous_tokens(target), self.remember(states)
        return self.decode(previous, target.positions, mask, memories, memory_mask, None, w, ahead, noise)

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        a = self.architecture
        keys_and_values = (length + group * steps) * a.decoder_layers * 2 * a.width * self.dtype.itemsize
        encoding = length * (a.feed_forward + 8 * a.width + length) * 4
        return keys_and_values + encoding + group * group * steps * 6

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return KVCache(self, self.read(source, slots=2), source, group, steps)


class KVCache(LatentDecoding):
    """The keys and values of a batch that is being decoded.

    A sentence's hypotheses are the queries of one attention call. They share the source's keys, and one cache in
    which a mask picks out each one's ancestors, so beam search never moves the cache.
    """

    def __init__(self, network: Transformer, states: Tensor, source: Rows, group: int, steps: int) -> None:
        super().__init__(network, states, source, group)
        self._network = network
        self._w: Tensor | None = None
        count, a = len(source.tokens), network.architecture
        self._memories = [memory.contiguous() for memory in network.remember(states)]
        self._memory_mask = source.segments.bool()[:, None, None, :]
        shape = (2, count, a.heads, steps * group, a.width // a.heads)
        self._caches = [memory.new_empty(shape) for memory in self._memories]
        self._ancestors = torch.eye(group, dtype=torch.bool, device=source.tokens.device).repeat(count, 1, steps)

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        end = (self._steps + 1) * self._group
        if not self._steps:
            self._w = self._draw_w()
        states, _ = self._network.decode(
            tokens,
            tokens.new_full((1, 1), self._steps),
            self._ancestors[:, None, :, :end],
            self._memories,
            self._memory_mask,
            [cache[..., :end, :] for cache in self._caches],
            self._w,
            None,
            self._noise(self._steps + 1) if self._network.word_latent else None,
        )
        self._steps += 1
        return self._network.output.logits(states, bans)

    def reorder(self, parents: Tensor) -> None:
        past = self._ancestors[..., : self._steps * self._group]
        past.copy_(of_parents(past, parents))
        self._w = None if self._w is None else of_parents(self._w, parents)

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        super().keep(stay, gaps)
        self._w = None if self._w is None else self._w[stay]
        movers = stay[gaps]
        for tensor in (*self._memories, *(cache[..., : self._steps * self._group, :] for cache in self._caches)):
            tensor[:, gaps] = tensor[:, movers]
        self._memories = [memory[:, : len(stay)] for memory in self._memories]
        self._caches = [cache[:, : len(stay)] for cache in self._caches]
        self._memory_mask, self._ancestors = self._memory_mask[stay], self._ancestors[stay]


def _standard(x: Tensor) -> Tensor:
    """`x` at unit scale. A pre-norm layer's output has none fixed, and would saturate the tanh of a latent's head."""
    return nn.functional.layer_norm(x, x.shape[-1:])
