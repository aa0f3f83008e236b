"""The Gaussian latents of SENT and SDEC, each with its prior and its inference network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from semaug.models.gaussian import Gaussian
from semaug.ops.linear import Linear

LEAST_SIGMA = 1e-4


class Draw(NamedTuple):
    z: Tensor
    prior: Gaussian
    posterior: Gaussian  # from which z was drawn: the prior again, if the target was not looked at

    @staticmethod
    def join(steps: Sequence["Draw"]) -> "Draw":
        """The steps as one draw, along the positions, which are the second dimension."""
        columns = zip(*((step.z, *step.prior, *step.posterior) for step in steps), strict=True)
        z, *moments = (torch.cat(column, 1) for column in columns)
        return Draw(z, Gaussian(*moments[:2]), Gaussian(*moments[2:]))

    def kl(self) -> Tensor:
        """KL(q ‖ p)."""
        return self.posterior.kl(self.prior)

    def log_weight(self) -> Tensor:
        """log p(z) - log q(z)."""
        return self.prior.log_density(self.z) - self.posterior.log_density(self.z)


class Head(nn.Module):
    """G: two networks of one hidden layer, for the mean and the standard deviation. One product feeds both."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.inner = Linear(inputs, 4 * size)
        self.mean = Linear(2 * size, size)
        self.sigma = Linear(2 * size, size)

    def forward(self, x: Tensor) -> Gaussian:
        for_mean, for_sigma = self.inner(x).tanh().chunk(2, -1)
        sigma = softplus(self.sigma(for_sigma).float()) + LEAST_SIGMA
        return Gaussian(self.mean(for_mean).float(), 2 * sigma.log())


class Latent(nn.Module):
    """A latent: p(z) = G(context) and q(z) = G([sg(context); evidence]). A residual q adds its mean to that of p."""

    def __init__(self, context: int, evidence: int, size: int, residual: bool) -> None:
        super().__init__()
        self.prior = Head(context, size)
        self.posterior = Head(context + evidence, size)
        self.residual = residual

    def forward(self, context: Tensor, evidence: Tensor | None, noise: Tensor | None) -> Draw:
        """A draw of z. Without evidence it comes from the prior, and without noise it is the mean."""
        posterior = prior = self.prior(context)
        if evidence is not None:
            posterior = self.posterior(torch.cat([context.detach(), evidence.to(context.dtype)], -1))
            if self.residual:
                posterior = Gaussian(prior.mean + posterior.mean, posterior.log_variance)
        return Draw(posterior.mean if noise is None else posterior.sample(noise), prior, posterior)


class SentenceLatent(Latent):
    """z₀, given the means of the source's and the target's states."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, width, size, residual=False)
        self.summary = Linear(size, size)

    def w(self, z: Tensor) -> Tensor:
        """What the decoder gets of z₀."""
        return torch.tanh(self.summary(z.to(self.summary.weight.dtype)))
