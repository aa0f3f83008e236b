"""What the Transformer and the LSTM share: the SCN between encoder and decoder, and the sentence's latent."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from semaug.models.architecture import Architecture
from semaug.models.latents import Draw, Latent, SentenceLatent
from semaug.models.network import Decoding, Network, Output, aligned
from semaug.models.rows import Rows
from semaug.models.scn import SCN
from semaug.ops.noise import mix, normals
from semaug.text.codec import BOS, PAD


class Decoded(NamedTuple):
    states: Tensor  # that predict each target token from those before it
    sentence: Draw | None  # z₀ [rows, slots, latent size]
    words: Draw | None  # z₁ to zₙ [rows, width of a row, latent size]

    def total(self, measure: Callable[[Draw], Tensor], target: Rows) -> Tensor:
        """[rows, slots]: a measure of each latent, summed over the latents of each sentence."""
        assert self.sentence is not None
        first = measure(self.sentence)
        return first if self.words is None else first + target.sums(measure(self.words), first.shape[1])


class EncoderDecoder(Network):
    """A network that semaug trains. Whatever belongs to a sentence is [rows, slots, ·], indexed by segment."""

    recurrent: ClassVar[bool] = False  # it steps through positions, and takes one sentence a row
    scn: SCN | None
    sentence_latent: SentenceLatent | None
    word_latent: Latent | None

    def __init__(self, architecture: Architecture, embedding_width: int) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.target_embedding = _embedding(a.target_types, embedding_width)
        self.source_embedding = None if a.shared_embeddings else _embedding(a.source_types, embedding_width)

    def initialise(self) -> Self:
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        for embedding in (self.target_embedding, self.source_embedding):
            if embedding is not None:
                nn.init.normal_(embedding, std=embedding.shape[1] ** -0.5)
        return self

    @property
    def target_types(self) -> int:
        return self.architecture.target_types

    @property
    def placeholders(self) -> int:
        return self.architecture.placeholders

    @property
    def source_table(self) -> Tensor:
        return self.target_embedding if self.source_embedding is None else self.source_embedding

    @property
    @abstractmethod
    def output(self) -> Output: ...

    @abstractmethod
    def slots(self, width: int) -> int:
        """How many segment numbers a row of its batches can use, padding included."""

    @abstractmethod
    def encode(self, source: Rows) -> Tensor:
        """H, the output of the top layer: [rows, width of a row, model width]."""

    @abstractmethod
    def encode_target(self, target: Rows) -> tuple[Tensor, Tensor | None]:
        """The inference networks' states: those that see the whole target, and rᵢ, which sees it from yᵢ on."""

    @abstractmethod
    def decode_target(
        self, states: Tensor, source: Rows, target: Rows, w: Tensor | None, ahead: Tensor | None, noise: Tensor | None
    ) -> tuple[Tensor, Draw | None]:
        """The decoder's states and word latents under teacher forcing. `w`, `ahead` and `noise` are by position."""

    def read(self, source: Rows, slots: int) -> Tensor:
        """The states that the decoder attends to when translating. The SCN's z is its mean."""
        states = self.encode(source)
        if self.scn is None:
            return states
        return self.scn.augment(states, source, self.scn.distribution(states, source, slots).mean)[0]

    def noise_shape(self, width: int) -> tuple[int, int]:
        """The shape of the noise for a row's latents: first its sentences', then its words'."""
        counts = {None: 0, "sent": self.slots(width), "sdec": self.slots(width) + width}
        return counts[self.architecture.latent], self.architecture.latent_size

    def forward(
        self, states: Tensor, source: Rows, target: Rows, noise: Tensor | None = None, infer: bool = False
    ) -> Decoded:
        """Teacher forcing. Latents are from the posteriors if `infer`, else the priors; at the means without noise."""
        if self.sentence_latent is None:
            return Decoded(self.decode_target(states, source, target, None, None, None)[0], None, None)
        slots = self.slots(target.tokens.shape[1])
        whole, ahead = self.encode_target(target) if infer else (None, None)
        evidence = None if whole is None else target.means(whole, slots)
        first, rest = (None, None) if noise is None else (noise[:, :slots], noise[:, slots:])
        sentence = self.sentence_latent(source.means(states, slots), evidence, first)
        w = target.spread(self.sentence_latent.w(sentence.z))
        states, words = self.decode_target(states, source, target, w, ahead, rest)
        return Decoded(states, sentence, words)


class LatentDecoding(Decoding):
    """A decoding whose latents are at their priors' means, unless each hypothesis has a key to draw them from."""

    keys: Tensor | None = None  # [sentences, group]

    def __init__(self, network: EncoderDecoder, states: Tensor, source: Rows, group: int) -> None:
        self._latent, self._size = network.sentence_latent, network.architecture.latent_size
        self._source_mean = None if self._latent is None else source.means(states, 2)[:, 1:]
        self._group = group
        self._steps = 0

    def _noise(self, number: int) -> Tensor | None:
        """The noise of z₀, or of the latent of the word at this position."""
        return None if self.keys is None else normals(mix(self.keys + number), self._size)

    def _draw_w(self) -> Tensor | None:
        if self._latent is None:
            return None
        z = self._latent(self._source_mean, None, self._noise(0)).z
        return self._latent.w(z).expand(-1, self._group, -1)

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        self.keys = None if self.keys is None else self.keys[stay]


def words(table: Tensor, tokens: Tensor) -> Tensor:
    """The scaled embeddings of tokens. That of PAD is zero, so a word is cut out by making it PAD."""
    real = (tokens != PAD)[..., None].to(table.dtype)
    return nn.functional.embedding(tokens, table).mul_(math.sqrt(table.shape[1])).mul_(real)


def previous_tokens(target: Rows) -> Tensor:
    return target.tokens.roll(1, dims=1).masked_fill(target.positions == 0, BOS)


def of_parents(x: Tensor, parents: Tensor) -> Tensor:
    return x.gather(1, parents[..., None].expand_as(x))


def _embedding(types: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(aligned(types), width))
