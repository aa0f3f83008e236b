"""What training minimises. A loss is a sum over its packed batch; the step divides by the update's tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor

from semaug.data.packing import slots
from semaug.models.rows import Rows
from semaug.models.scn import Gaussian
from semaug.models.transformer import Transformer
from semaug.text.codec import PAD, SPECIALS
from semaug.training.loss import cross_entropy

SCN_STATISTICS = ("kl", "shuffled_kl", "gate", "sigma", "mu_variance")


@dataclass(frozen=True)
class Loss:
    """Eq. 1, or with the SCN Eq. 2, negated: λ₁ NLL(y | x, z) + λ₂ NLL(y | x̄, z̄) + γ KL(P(z̄ | x̄) ‖ P(z | x)).

    Each of the `weights` is for one view of a pair, and all views go through the network as one batch. Two views
    are the batch's real and synthetic source or, if it has one source, that source twice.
    """

    smoothing: float
    weights: tuple[float, ...] = (1.0,)
    scn: bool = False
    final_gamma: float = 0.0
    anneal: int = 1  # updates
    agreement: float = 0.0  # R-Drop's weight
    cutoff: float = 0.0  # the share of the second view's source tokens that is hidden

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("nll", *(SCN_STATISTICS if self.scn else ()))

    def noise_shape(self, network: Transformer, width: int) -> tuple[int, ...]:
        """The shape of the standard normal noise that each row needs."""
        return (slots(width), network.architecture.width) if self.scn else (0,)

    def gamma(self, update: int) -> float:
        """Section 3.3."""
        return self.final_gamma * min(1.0, update / self.anneal)

    def __call__(self, network: Transformer, batch: Tensor, noise: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the means that `statistics` names."""
        rows, views = len(batch), len(self.weights)
        source = Rows.of(torch.cat([batch[:, 0], batch[:, -2]][:views]))
        target = Rows.of(batch[:, -1].repeat(views, 1, 1))
        tokens = target.segments[:rows] > 0
        if self.cutoff:
            hidden = (torch.rand(source.tokens.shape, device=batch.device) < self.cutoff) & (source.tokens >= SPECIALS)
            source = source._replace(tokens=source.tokens.masked_fill(hidden, PAD))
        states, statistics = network.encode(source), []
        if self.scn:
            states, kl, statistics = _constrain(network, states, source, noise)
        states = network.force(states, source, target)
        weights = torch.cat([weight * tokens for weight in self.weights])
        total, nll = cross_entropy(
            states, network.target_embedding, target.tokens, weights, self.smoothing, agreement=self.agreement
        )
        return total + gamma * kl if self.scn else total, torch.stack([_mean(nll[:rows], tokens), *statistics])


def _constrain(
    network: Transformer, encoded: Tensor, source: Rows, noise: Tensor
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The SCN's states, its KL and its statistics. The real sources are the first half of the rows."""
    assert network.scn is not None
    rows, count = len(noise), slots(encoded.shape[1])
    both = network.scn.distribution(encoded, source, count)
    augmented, gate = network.scn.augment(encoded, source, both.sample(noise.repeat(2, 1, 1)))  # one ε for both

    numbers = torch.arange(count, device=noise.device)
    sentences = (numbers > 0) & (numbers <= source.segments[:rows].amax(1, keepdim=True))
    real = Gaussian(both.mean[:rows], both.log_variance[:rows])
    synthetic = Gaussian(both.mean[rows:], both.log_variance[rows:])
    kl = synthetic.kl(real)

    with torch.no_grad():  # nothing anchors the KL, so these tell whether z still carries anything
        others = Gaussian(real.mean.roll(1, 0), real.log_variance.roll(1, 0))
        centre = (real.mean * sentences[..., None]).sum((0, 1)) / sentences.sum().clamp(min=1)
        statistics = [
            _mean(kl, sentences),
            _mean(synthetic.kl(others), sentences & sentences.roll(1, 0)),
            _mean(gate[:rows].mean(-1), source.segments[:rows] > 0),
            _mean(real.sigma.mean(-1), sentences),
            _mean((real.mean - centre).square().mean(-1), sentences),
        ]
    return augmented, (kl * sentences).sum(), statistics


def _mean(values: Tensor, where: Tensor) -> Tensor:
    return (values * where).sum() / where.sum().clamp(min=1)
