"""What training minimises: the cross-entropy of one or two views of each pair, plus terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.ops.cross_entropy import cross_entropy
from semaug.settings.objective import Objective
from semaug.settings.training import Training
from semaug.training.terms import SemanticKL, Term, terms_of
from semaug.training.views import Views


@dataclass(frozen=True)
class Loss:
    """An objective, summed over a packed batch.

    One view and no term is Eq. 1, negated. Eq. 2 is λ₁ NLL(y | x, z) + λ₂ NLL(y | x̄, z̄), and the term γ KL.
    """

    smoothing: float
    views: tuple[float, ...] = (1.0,)  # the weight of each
    terms: Sequence[Term] = ()
    consistency: float = 0.0  # its KL needs the logits, which exist only inside the cross-entropy

    @staticmethod
    def of(objective: Objective, training: Training, architecture: Architecture, earlier_updates: int) -> "Loss":
        views = (objective.lambda1, objective.lambda2) if objective.views == 2 else (1.0,)
        terms = terms_of(objective, training, architecture, earlier_updates)
        return Loss(training.label_smoothing, views, terms, objective.consistency)

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("nll", *(name for term in self.terms for name in term.statistics))

    def weights(self, update: int) -> list[float]:
        """Each term's weight after so many updates."""
        return [term.weight_at(update) for term in self.terms]

    def named(self, weights: Sequence[float]) -> dict[str, float]:
        """The terms' weights as the history has them, which is always with a γ."""
        return {SemanticKL.name: 0.0} | {term.name: weight for term, weight in zip(self.terms, weights, strict=True)}

    def noise_sizes(self, network: EncoderDecoder, width: int) -> list[int]:
        return [term.noise_size(network, width) for term in self.terms]

    def __call__(self, network: EncoderDecoder, batch: Tensor, noise: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the means that `statistics` names."""
        views, (table, bias) = Views(network, batch, self.views), network.output
        noises = noise.split_with_sizes(self.noise_sizes(network, batch.shape[-1]), 1) if self.terms else ()
        values = [weights[i] * term.value(views, noises[i]) for i, term in enumerate(self.terms)]
        states, target = views.decode().states, views.target
        shares = views.weighted(target.segments > 0)
        total, nll = cross_entropy(states, table, target.tokens, shares, self.smoothing, bias, self.consistency)
        views.record(nll[: len(batch)], views.tokens)
        return sum(values, total), torch.stack([views.means[-1], *views.means[:-1]])
