"""A batch on its way through the network, as the terms of a loss see it."""

import torch
from torch import Tensor

from semaug.models.encoder_decoder import Decoded, EncoderDecoder
from semaug.models.rows import Rows


class Views:
    """The views of a batch, one below the other, so that they go through the network together.

    Two views are its real and its synthetic source or, if it has one source, that source twice. The encoder and the
    decoder run once, when they are first asked for.
    """

    def __init__(self, network: EncoderDecoder, batch: Tensor, weights: tuple[float, ...]) -> None:
        self.network, self.weights, self.slots = network, weights, network.slots(batch.shape[-1])
        self.source = Rows.of(torch.cat([batch[:, 0], batch[:, -2]][: len(weights)]))
        self.target = Rows.of(batch[:, -1].repeat(len(weights), 1, 1))
        self.tokens = self.target.segments[: len(batch)] > 0  # where one view has target tokens
        self.encoded: Tensor | None = None
        self.decoded: Decoded | None = None
        self.means: list[Tensor] = []

    def encode(self) -> Tensor:
        """The states that the decoder attends to: as when translating, unless a term has set `encoded`."""
        if self.encoded is None:
            self.encoded = self.network.read(self.source, self.slots)
        return self.encoded

    def decode(self, noise: Tensor | None = None) -> Decoded:
        """The decoder's states and latents under teacher forcing."""
        if self.decoded is None:
            self.decoded = self.network.forward(self.encode(), self.source, self.target, noise, infer=True)
        return self.decoded

    def weighted(self, values: Tensor) -> Tensor:
        """`values` [views * rows, ·], each times its view's weight."""
        return torch.cat([w * view for w, view in zip(self.weights, values.chunk(len(self.weights)), strict=True)])

    def total(self, values: Tensor) -> Tensor:
        """The weighted sum of a number for each target position, without the padding."""
        return self.weighted(values * (self.target.segments > 0)).sum()

    def record(self, values: Tensor, where: Tensor) -> None:
        """Note a statistic: the mean of `values` over `where`."""
        self.means.append((values.detach() * where).sum() / where.sum().clamp(min=1))
