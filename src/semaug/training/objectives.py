"""What training minimises. A loss is a sum over its packed batch; the step divides by the update's tokens."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import torch
from torch import Tensor

from semaug.data.packing import slots
from semaug.models.rows import Rows
from semaug.models.scn import Gaussian
from semaug.models.transformer import Transformer
from semaug.training.loss import cross_entropy


class Loss(Protocol):
    statistics: ClassVar[tuple[str, ...]]

    def noise_shape(self, network: Transformer, width: int) -> tuple[int, ...]:
        """The shape of the standard normal noise that each row needs."""

    def gamma(self, update: int) -> float:
        """The annealed weight after so many updates."""

    def __call__(self, network: Transformer, batch: Tensor, noise: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the means that `statistics` names."""


@dataclass(frozen=True)
class Likelihood:
    """Eq. 1."""

    smoothing: float
    statistics: ClassVar[tuple[str, ...]] = ("nll",)

    def noise_shape(self, network: Transformer, width: int) -> tuple[int, ...]:
        return (0,)

    def gamma(self, update: int) -> float:
        return 0.0

    def __call__(self, network: Transformer, batch: Tensor, noise: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        source, target = Rows.of(batch[:, 0]), Rows.of(batch[:, 1])
        states = network.force(network.encode(source), source, target)
        real = target.segments > 0
        loss, nll = cross_entropy(states, network.target_embedding, target.tokens, real.float(), self.smoothing)
        return loss, _mean(nll, real)[None]


@dataclass(frozen=True)
class SemanticAgreement:
    """Eq. 2, negated: λ₁ NLL(y | x, z) + λ₂ NLL(y | x̄, z̄) + γ KL(P(z̄ | x̄) ‖ P(z | x)).

    Real and synthetic sources go through the network as one batch, the real ones in its first half.
    """

    smoothing: float
    lambda1: float
    lambda2: float
    final_gamma: float
    anneal: int  # updates
    statistics: ClassVar[tuple[str, ...]] = ("nll", "kl", "shuffled_kl", "gate", "sigma", "mu_variance")

    def noise_shape(self, network: Transformer, width: int) -> tuple[int, ...]:
        return slots(width), network.architecture.width

    def gamma(self, update: int) -> float:
        """Section 3.3."""
        return self.final_gamma * min(1.0, update / self.anneal)

    def __call__(self, network: Transformer, batch: Tensor, noise: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        assert network.scn is not None
        rows, width = len(batch), batch.shape[-1]
        source = Rows.of(torch.cat([batch[:, 0], batch[:, 1]]))
        target = Rows.of(batch[:, 2].repeat(2, 1, 1))
        encoded = network.encode(source)
        both = network.scn.distribution(encoded, source, slots(width))
        augmented, gate = network.scn.augment(encoded, source, both.sample(noise.repeat(2, 1, 1)))  # one ε for both
        states = network.force(augmented, source, target)

        tokens = target.segments[:rows] > 0
        weights = torch.cat([self.lambda1 * tokens, self.lambda2 * tokens])
        likelihood, nll = cross_entropy(states, network.target_embedding, target.tokens, weights, self.smoothing)

        numbers = torch.arange(slots(width), device=batch.device)
        sentences = (numbers > 0) & (numbers <= target.segments[:rows].amax(1, keepdim=True))
        real = Gaussian(both.mean[:rows], both.log_variance[:rows])
        synthetic = Gaussian(both.mean[rows:], both.log_variance[rows:])
        kl = synthetic.kl(real)

        with torch.no_grad():  # nothing anchors the KL, so these tell whether z still carries anything
            others = Gaussian(real.mean.roll(1, 0), real.log_variance.roll(1, 0))
            centre = (real.mean * sentences[..., None]).sum((0, 1)) / sentences.sum().clamp(min=1)
            statistics = [
                _mean(nll[:rows], tokens),
                _mean(kl, sentences),
                _mean(synthetic.kl(others), sentences & sentences.roll(1, 0)),
                _mean(gate[:rows].mean(-1), source.segments[:rows] > 0),
                _mean(real.sigma.mean(-1), sentences),
                _mean((real.mean - centre).square().mean(-1), sentences),
            ]
        return likelihood + gamma * (kl * sentences).sum(), torch.stack(statistics)


def _mean(values: Tensor, where: Tensor) -> Tensor:
    return (values * where).sum() / where.sum().clamp(min=1)
