"""The BiLSTM encoder and attentional LSTM decoder of Aziz (2018), with SENT's and SDEC's latents.

Its rows hold one sentence each. In the decoder everything is [sentences, hypotheses, ·].
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder, LatentDecoding, of_parents, previous_tokens, words
from semaug.models.latents import Draw, Latent, SentenceLatent
from semaug.models.looping import looping
from semaug.models.network import Decoding, Output, aligned
from semaug.models.recurrence import BiLSTM, Cell
from semaug.models.rows import Rows
from semaug.models.scn import SCN
from semaug.ops.attention import additive
from semaug.ops.linear import Linear, compute_dtype


class Memory(NamedTuple):
    """The source, as attention reads it."""

    states: Tensor  # h [sentences, length, width]
    keys: Tensor  # B·h [sentences, 1, length, attention's width]
    mask: Tensor  # [sentences, 1, length]


class State(NamedTuple):
    t: Tensor
    z: Tensor  # SENT's w, SDEC's latest latent, or of width 0
    layers: Sequence[Tensor]  # each one's hidden state and cell


class Decoder(nn.Module):
    """All that runs once for each target position, but for the latent."""

    def __init__(self, a: Architecture) -> None:
        super().__init__()
        inputs = [a.embedding_width + a.width] + [a.width] * (a.decoder_layers - 1)
        self.cells = nn.ModuleList(Cell(size, a.width, a.dropout) for size in inputs)
        self.query = Linear(a.width, a.feed_forward)
        self.score = Linear(a.feed_forward, 1, bias=False)
        self.combine = Linear(2 * a.width + (a.latent_size if a.latent else 0), a.width)

    def forward(self, e: Tensor, state: State, z: Tensor, memory: Memory, masks: Sequence[Tensor | None]) -> State:
        s, layers = torch.cat([e, state.t], -1), []
        for i, cell in enumerate(self.cells):
            s, c = cell(s, state.layers[2 * i], state.layers[2 * i + 1], masks[i])
            layers += [s, c]
        scores = self.score((self.query(s)[:, :, None] + memory.keys).tanh_())[..., 0]
        a = (scores + memory.mask).softmax(-1).to(s.dtype) @ memory.states
        return State(self.combine(torch.cat([s, a, z], -1)).tanh(), z, layers)


class LSTM(EncoderDecoder):
    recurrent = True

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, architecture.embedding_width)
        a, e, k = architecture, architecture.embedding_width, architecture.latent_size
        inputs = [e] + [a.width] * (a.encoder_layers - 1)
        self.encoder = nn.ModuleList(BiLSTM(size, a.width, a.dropout) for size in inputs)
        self.bridge = Linear(a.width, 2 * a.decoder_layers * a.width)
        self.key = Linear(a.width, a.feed_forward, bias=False)
        self.decoder = Decoder(a)
        self.output_layer = Linear(a.width, aligned(a.target_types))
        self.scn = SCN(a.width) if a.scn else None
        self.sentence_latent = SentenceLatent(a.width, k) if a.latent else None
        self.target_encoder = BiLSTM(e, a.width, a.dropout) if a.latent else None
        chained = a.latent == "sdec"
        self.word_latent = Latent(a.width + k + e, a.width // 2, k, residual=True) if chained else None
        self.look_ahead = Cell(e, a.width // 2, a.dropout) if chained else None

    @property
    def output(self) -> Output:
        return Output(self.output_layer.weight, self.output_layer.bias)

    def slots(self, width: int) -> int:
        return 2

    def embed(self, table: Tensor, tokens: Tensor) -> Tensor:
        return words(table, tokens).to(compute_dtype(table))

    def encode(self, source: Rows) -> Tensor:
        x = self.embed(self.source_table, source.tokens)
        for layer in self.encoder:
            x = layer(x, source)
        return x

    def encode_target(self, target: Rows) -> tuple[Tensor, Tensor | None]:
        assert self.target_encoder is not None
        e = self.embed(self.target_embedding.detach(), target.tokens)
        return self.target_encoder(e, target), self.look_ahead.backwards(e, target) if self.look_ahead else None

    def remember(self, states: Tensor, source: Rows) -> tuple[Memory, State]:
        """The source for attention, and the state before the first step, which lacks its z."""
        states, real = states.to(compute_dtype(states)), source.segments > 0
        last = states.gather(1, source.positions.amax(1)[:, None, None].expand(-1, 1, states.shape[2]))
        mask = additive(real | ~real.any(1, keepdim=True), states)  # an empty row may look anywhere
        memory = Memory(states, self.key(states)[:, None], mask[:, None])
        layers = self.bridge(last).tanh().split(states.shape[2], -1)
        return memory, State(torch.zeros_like(last), last[..., :0], layers)

    def advance(
        self,
        e: Tensor,
        state: State,
        memory: Memory,
        masks: Sequence[Tensor | None],
        ahead: Tensor | None,
        noise: Tensor | None,
    ) -> tuple[State, Draw | None]:
        """From the embedding of yᵢ₋₁ to tᵢ, which predicts yᵢ."""
        if self.word_latent is None:
            return self.decoder(e, state, state.z, memory, masks), None
        draw = self.word_latent(torch.cat([state.t, state.z, e], -1), ahead, noise)
        return self.decoder(e, state, draw.z.to(e.dtype), memory, masks), draw

    def decode_target(
        self, states: Tensor, source: Rows, target: Rows, w: Tensor | None, ahead: Tensor | None, noise: Tensor | None
    ) -> tuple[Tensor, Draw | None]:
        memory, state = self.remember(states, source)
        if w is not None:
            state = state._replace(z=w[:, :1])
        embedded = self.embed(self.target_embedding, previous_tokens(target))
        masks = [cell.mask(embedded) for cell in self.decoder.cells if isinstance(cell, Cell)]
        columns = [
            x.split(1, 1) if self.word_latent and x is not None else [None] * embedded.shape[1] for x in (ahead, noise)
        ]
        outputs, draws = [], []
        with looping(self.decoder, self.word_latent):
            for e, r, epsilon in zip(embedded.split(1, 1), *columns, strict=True):
                state, draw = self.advance(e, state, memory, masks, r, epsilon)
                outputs.append(state.t)
                draws += [] if draw is None else [draw]
        return torch.cat(outputs, 1), Draw.join(draws) if draws else None

    def sentence_bytes(self, length: int, group: int, steps: int) -> int:
        a = self.architecture
        return 4 * (length * (4 * a.width + (1 + 2 * group) * a.feed_forward) + group * 24 * a.width * a.decoder_layers)

    def begin(self, source: Rows, group: int, steps: int) -> Decoding:
        return Recurrent(self, self.read(source, slots=2), source, group)


class Recurrent(LatentDecoding):
    def __init__(self, network: LSTM, states: Tensor, source: Rows, group: int) -> None:
        super().__init__(network, states, source, group)
        self._network = network
        self._memory, self._state = network.remember(states, source)
        self._change(lambda x: x.expand(-1, group, -1))

    def _change(self, change: Callable[[Tensor], Tensor]) -> None:
        t, z, layers = self._state
        self._state = State(change(t), change(z), [change(x) for x in layers])

    def step(self, tokens: Tensor, bans: Tensor) -> Tensor:
        network = self._network
        if not self._steps and (w := self._draw_w()) is not None:
            self._state = self._state._replace(z=w)
        self._steps += 1
        e, masks = network.embed(network.target_embedding, tokens), [None] * len(network.decoder.cells)
        noise = self._noise(self._steps) if network.word_latent else None
        self._state, _ = network.advance(e, self._state, self._memory, masks, None, noise)
        return network.output.logits(self._state.t, bans)

    def reorder(self, parents: Tensor) -> None:
        self._change(lambda x: of_parents(x, parents))

    def keep(self, stay: Tensor, gaps: Tensor) -> None:
        super().keep(stay, gaps)
        self._change(lambda x: x[stay])
        self._memory = Memory(*(x[stay] for x in self._memory))
