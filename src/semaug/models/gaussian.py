"""The diagonal Gaussian of both papers. Equations are numbered as in Wei et al. (2020)."""

import math
from typing import NamedTuple

from torch import Tensor


class Gaussian(NamedTuple):
    """A Gaussian with a diagonal covariance: Eq. 6."""

    mean: Tensor
    log_variance: Tensor

    @property
    def sigma(self) -> Tensor:
        return (self.log_variance / 2).exp()

    def sample(self, epsilon: Tensor) -> Tensor:
        """Eq. 9."""
        return self.mean + self.sigma * epsilon

    def kl(self, other: "Gaussian") -> Tensor:
        """Eq. 5, without its sign: KL(self ‖ other), summed over the last dimension."""
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() / other.log_variance.exp()
        return (log_ratio.exp() - log_ratio + distance - 1).sum(-1) / 2

    def log_density(self, z: Tensor) -> Tensor:
        """Summed over the last dimension."""
        distance = (z - self.mean).square() / self.log_variance.exp()
        return -(distance + self.log_variance + math.log(2 * math.pi)).sum(-1) / 2
