"""What training minimises. A loss is a sum over its packed batch; the step divides by the update's tokens."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from semaug.models.encoder_decoder import EncoderDecoder, Forced
from semaug.models.gaussian import Gaussian
from semaug.models.latents import Draw
from semaug.models.rows import Rows
from semaug.ops.cross_entropy import cross_entropy

SCN_STATISTICS = ("kl", "shuffled_kl", "gate", "sigma", "mu_variance")
LATENT_STATISTICS = ("latent_kl", "sentence_kl")  # in nats a sentence: of all its latents, and of z₀


@dataclass(frozen=True)
class Elbo:
    """How a latent model pays for its KL(q ‖ p)."""

    anneal: int  # updates until β is 1
    earlier: int = 0  # of which so many were made before this run
    free_nats: float = 0.0

    def beta(self, update: int) -> float:
        return min(1.0, (self.earlier + update) / self.anneal)

    def costs(self, forced: Forced, target: Rows) -> tuple[Tensor, list[Tensor]]:
        """Each row's KL beyond what is free, and the statistics."""
        assert forced.sentence is not None
        kl = forced.total(Draw.kl, target)
        sentences = target.sentences(kl.shape[1])
        statistics = [_mean(part.detach(), sentences) for part in (kl, forced.sentence.kl())]
        return ((kl - self.free_nats).relu() * sentences).sum(1), statistics


@dataclass(frozen=True)
class Loss:
    """Eq. 1, or with the SCN Eq. 2, negated: λ₁ NLL(y | x, z) + λ₂ NLL(y | x̄, z̄) + γ KL(P(z̄ | x̄) ‖ P(z | x)).

    Each of the `weights` is for one view of a pair, and all views go through the network as one batch. Two views
    are the batch's real and synthetic source or, if it has one source, that source twice. With latents in the
    decoder, each NLL becomes the negated ELBO, NLL + β KL(q ‖ p), for one draw from q.
    """

    smoothing: float
    weights: tuple[float, ...] = (1.0,)
    scn: bool = False
    final_gamma: float = 0.0
    anneal: int = 1  # updates
    agreement: float = 0.0  # R-Drop's weight
    elbo: Elbo | None = None

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("nll", *(SCN_STATISTICS if self.scn else ()), *(LATENT_STATISTICS if self.elbo else ()))

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        """How many standard normal numbers each row needs: first the SCN's, then the decoder's."""
        scn = network.slots(width) * network.architecture.width if self.scn else 0
        return scn + math.prod(network.noise_shape(width))

    def gamma(self, update: int) -> float:
        """Section 3.3."""
        return self.final_gamma * min(1.0, update / self.anneal)

    def beta(self, update: int) -> float:
        return self.elbo.beta(update) if self.elbo else 0.0

    def __call__(
        self, network: EncoderDecoder, batch: Tensor, noise: Tensor, gamma: Tensor, beta: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The loss, and the means that `statistics` names."""
        rows, views = len(batch), len(self.weights)
        source = Rows.of(torch.cat([batch[:, 0], batch[:, -2]][:views]))
        target = Rows.of(batch[:, -1].repeat(views, 1, 1))
        tokens = target.segments[:rows] > 0
        shape = network.noise_shape(batch.shape[-1])
        scn_noise, noise = noise.split_with_sizes([noise.shape[1] - math.prod(shape), math.prod(shape)], 1)
        states, penalties = network.encode(source), []
        statistics: list[Tensor] = []
        if self.scn:
            states, kl, statistics = _constrain(network, states, source, scn_noise)
            penalties.append(gamma * kl)
        forced = network.draw(states, source, target, noise.view(rows, *shape).repeat(views, 1, 1), infer=True)
        if self.elbo:
            costs, more = self.elbo.costs(forced, target)
            penalties += [
                beta * weight * view.sum() for weight, view in zip(self.weights, costs.chunk(views), strict=True)
            ]
            statistics += more
        weights, (table, bias) = torch.cat([weight * tokens for weight in self.weights]), network.output
        total, nll = cross_entropy(forced.states, table, target.tokens, weights, self.smoothing, bias, self.agreement)
        return sum(penalties, total), torch.stack([_mean(nll[:rows], tokens), *statistics])


def _constrain(
    network: EncoderDecoder, encoded: Tensor, source: Rows, noise: Tensor
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The SCN's states, its KL and its statistics. The real sources are the first half of the rows."""
    assert network.scn is not None
    rows, count = len(noise), network.slots(encoded.shape[1])
    both = network.scn.distribution(encoded, source, count)
    z = both.sample(noise.view(rows, count, -1).repeat(2, 1, 1))  # one ε for both
    augmented, gate = network.scn.augment(encoded, source, z)

    sentences = source.sentences(count)[:rows]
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
