"""The terms that a loss adds to its cross-entropy: the SCN's KL, the latents' KL, SimCut, and a user's own."""

import math
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType

import torch
from torch import Tensor

from semaug.errors import SemaugError
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.gaussian import Gaussian
from semaug.models.latents import Draw
from semaug.ops.linear import linear
from semaug.settings.objective import Objective, OwnTerm, read_term
from semaug.settings.training import Training
from semaug.text.codec import EOS, PAD
from semaug.training.views import Views

MAX_ANNEAL = 10_000  # updates
MAX_KL_ANNEAL = 20_000


@dataclass
class Term(ABC):
    """One summand of the loss. Only `value` is required."""

    weight: float = 1.0
    name = ""  # of its weight in the history
    statistics = tuple[str, ...]()  # the names of what `value` gives to `views.record`, in that order

    def weight_at(self, update: int) -> float:
        """Its weight after so many updates of this run."""
        return self.weight

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        """How many standard normal numbers it needs for each row of this width."""
        return 0

    @abstractmethod
    def value(self, views: Views, noise: Tensor) -> Tensor:
        """Its sum over the batch, without its weight. The step divides by the update's target tokens."""


@dataclass
class SemanticKL(Term):
    """Eq. 2's KL(P(z̄ | x̄) ‖ P(z | x)). It draws z, and has the decoder attend to the states that z augments."""

    anneal: int = 1  # updates until the weight is γ
    name = "gamma"
    statistics = ("kl", "shuffled_kl", "gate", "sigma", "mu_variance")

    def weight_at(self, update: int) -> float:
        """Section 3.3."""
        return self.weight * min(1.0, update / self.anneal)

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        return network.slots(width) * network.architecture.width

    def value(self, views: Views, noise: Tensor) -> Tensor:
        scn, source, rows, slots = views.network.scn, views.source, len(noise), views.slots
        assert scn is not None
        encoded = views.network.encode(source)
        both = scn.distribution(encoded, source, slots)
        z = both.sample(noise.view(rows, slots, -1).repeat(2, 1, 1))  # one ε for both
        views.encoded, gate = scn.augment(encoded, source, z)

        sentences = source.sentences(slots)[:rows]
        real = Gaussian(both.mean[:rows], both.log_variance[:rows])
        synthetic = Gaussian(both.mean[rows:], both.log_variance[rows:])
        kl = synthetic.kl(real)

        with torch.no_grad():  # nothing anchors the KL, so these tell whether z still carries anything
            others = Gaussian(real.mean.roll(1, 0), real.log_variance.roll(1, 0))
            centre = (real.mean * sentences[..., None]).sum((0, 1)) / sentences.sum().clamp(min=1)
            views.record(kl, sentences)
            views.record(synthetic.kl(others), sentences & sentences.roll(1, 0))
            views.record(gate[:rows].mean(-1), source.segments[:rows] > 0)
            views.record(real.sigma.mean(-1), sentences)
            views.record((real.mean - centre).square().mean(-1), sentences)
        return (kl * sentences).sum()


@dataclass
class LatentKL(Term):
    """The ELBO's KL(q ‖ p), beyond the nats that are free. It has the decoder draw its latents from q."""

    anneal: int = 1  # updates until β is 1
    earlier: int = 0  # of which so many were made before this run
    name = "beta"
    statistics = ("latent_kl", "sentence_kl")  # in nats a sentence: of all its latents, and of z₀

    def weight_at(self, update: int) -> float:
        return self.weight * min(1.0, (self.earlier + update) / self.anneal)

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        return math.prod(network.noise_shape(width))

    def value(self, views: Views, noise: Tensor) -> Tensor:
        a = views.network.architecture
        decoded = views.decode(noise.view(len(noise), -1, a.latent_size).repeat(len(views.weights), 1, 1))
        assert decoded.sentence is not None
        kl, sentences = decoded.total(Draw.kl, views.target), views.target.sentences(views.slots)
        views.record(kl, sentences)
        views.record(decoded.sentence.kl(), sentences)
        return views.weighted((kl - a.free_nats).relu() * sentences).sum()


@dataclass
class SimCut(Term):
    """KL(clean ‖ cut), where a second pass has the embeddings of some words zeroed (Gao et al., 2022)."""

    cutoff: float = 0.05
    name = "simcut"

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        return 2 * width

    def value(self, views: Views, noise: Tensor) -> Tensor:
        network, chosen = (
            views.network,
            (torch.special.ndtr(noise) < self.cutoff).repeat(len(views.weights), 1).chunk(2, 1),
        )
        source, target = (
            rows._replace(tokens=rows.tokens.masked_fill(cut & (rows.tokens != EOS), PAD))
            for rows, cut in zip((views.source, views.target), chosen, strict=True)
        )
        passes = views.decode(), network.forward(network.read(source, views.slots), source, target)
        clean, cut = (linear(one.states, *network.output).float().log_softmax(-1) for one in passes)
        return views.total((clean.exp() * (clean - cut)).sum(-1))


class Imported(Term):
    """A user's term, which each rank loads from its file. The history shows its value for each target token."""

    def __init__(self, given: OwnTerm) -> None:
        try:
            file, code, digest = read_term(given.name)
        except ValueError as error:
            raise SemaugError(str(error)) from None
        if digest != given.digest:
            raise SemaugError(f"{file} has changed since this run was planned. Run again, to train with it as it is.")
        # These very bytes are run: an import could take them from a stale .pyc, or from a package of the same name.
        module = sys.modules[f"semaug_terms_{digest}"] = ModuleType(f"semaug_terms_{digest}")
        exec(compile(code, file, "exec"), vars(module))
        kind = getattr(module, given.name.partition(":")[2])
        if not (isinstance(kind, type) and issubclass(kind, Term)):
            raise SemaugError(f"{given.name} must be a subclass of semaug.training.terms.Term")
        self._given, self._term, self.name = given, kind(given.weight), f"{given.name}/weight"
        self.statistics = tuple(f"{given.name}/{name}" for name in (*self._term.statistics, "value"))

    def __reduce__(self) -> tuple[type, tuple[OwnTerm]]:
        return Imported, (self._given,)

    def weight_at(self, update: int) -> float:
        return self._term.weight_at(update)

    def noise_size(self, network: EncoderDecoder, width: int) -> int:
        return self._term.noise_size(network, width)

    def value(self, views: Views, noise: Tensor) -> Tensor:
        value = self._term.value(views, noise)
        views.record(value / views.tokens.sum().clamp(min=1), views.tokens)
        return value


def adapted(architecture: Architecture, objective: Objective, training: Training) -> Architecture:
    """The architecture with what the terms need: the SCN, and the length of β's rise, which later runs go on with."""
    kl_anneal = architecture.kl_anneal or max(1, min(MAX_KL_ANNEAL, training.updates // 2))
    needs = {"scn": architecture.scn or objective.scn, "kl_anneal": kl_anneal if architecture.latent else None}
    return architecture.model_copy(update=needs)


def terms_of(objective: Objective, training: Training, architecture: Architecture, earlier_updates: int) -> list[Term]:
    """An objective's terms. Those that change what the network computes come before those that read it."""
    terms: list[Term] = []
    if objective.scn:
        terms.append(SemanticKL(objective.gamma, objective.anneal or max(1, min(MAX_ANNEAL, training.updates // 4))))
    if anneal := adapted(architecture, objective, training).kl_anneal:
        terms.append(LatentKL(1.0, anneal, earlier_updates))
    if objective.simcut:
        terms.append(SimCut(objective.simcut, objective.cutoff))
    return [*terms, *map(Imported, objective.terms)]
