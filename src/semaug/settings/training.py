"""The settings of one training."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from semaug.settings.modifiers import NONE, Modifiers, Switchable
from semaug.settings.section import COMET, Auto, Block, Count, Later, Metric, Section, Share, Weight

MAX_RAMP = 200  # updates
SHORTEST_MEMORY = 100  # updates

Named = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)


class Adam(Section):
    """The settings of `training.optimizers.Adam`."""

    name: Literal["adam"] = "adam"
    betas: tuple[Share, Share] = (0.9, 0.998)
    eps: float = Field(default=1e-9, gt=0, allow_inf_nan=False)


class Muon(Section):
    """The settings of `training.optimizers.Muon`."""

    name: Literal["muon"] = "muon"
    momentum: Share = 0.95
    weight_decay: Annotated[Weight | None, Auto] = None

    def for_corpus(self, lr: float, updates_an_epoch: float) -> "Muon":
        """With an automatic decay filled in. A weight then forgets an update within about two epochs."""
        automatic = 1 / (lr * max(SHORTEST_MEMORY, 2 * updates_an_epoch))
        return self if self.weight_decay is not None else self.model_copy(update={"weight_decay": automatic})


class Linear(Section):
    """A schedule: a linear warm-up, then a straight line to zero. Each training has its own."""

    name: Literal["linear"] = "linear"

    def rate(self, training: "Training", update: int, earlier: int = 0) -> float:
        falling = (training.updates + 1 - update) / max(1, training.updates + 1 - training.warmup)
        return training.lr * min(update / training.warmup, falling)


class InverseSqrt(Section):
    """A schedule: a linear warm-up, then the inverse square root."""

    name: Literal["inverse_sqrt"] = "inverse_sqrt"

    def rate(self, training: "Training", update: int, earlier: int = 0) -> float:
        """The learning rate of the `update`th update, from 1.

        Fine-tuning continues the schedule of the `earlier` updates. Its optimiser starts without moments, which
        makes the first steps large, so the rate ramps up to the schedule over a tenth of the run.
        """
        t = earlier + update
        ramp = min(1.0, update / min(MAX_RAMP, training.updates / 10)) if earlier else 1.0
        return training.lr * min(t / training.warmup, math.sqrt(training.warmup / t)) * ramp


class Training(Section):
    """One run of training."""

    updates: Count
    batch_tokens: Block  # room on each side of an update
    lr: float = Field(gt=0, allow_inf_nan=False)  # at the end of the warm-up
    warmup: Count  # updates
    label_smoothing: Share = 0.1
    clip_norm: float = Field(default=1.0, gt=0)
    validate_every: Count  # updates
    patience: Count | None = 10  # validations without a better score
    metric: Annotated[Metric | None, Later(None)] = (
        None  # by which the best checkpoint is kept, with or without patience
    )
    average: Annotated[Count, Field(le=1_000)] = 5  # the last validations, whose weights are averaged
    modifiers: Annotated[Switchable, Later(NONE)] = Modifiers()
    optimizer: Annotated[Adam | Muon, Field(discriminator="name"), Named, Later(Adam(betas=(0.9, 0.998), eps=1e-9))] = (
        Adam()
    )
    schedule: Annotated[InverseSqrt | Linear, Field(discriminator="name"), Named, Later(InverseSqrt())] = InverseSqrt()

    @property
    def judged_by(self) -> str:
        return self.metric or "bleu"

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, metric: str | None) -> str | None:
        if metric == COMET:
            raise ValueError(
                "COMET runs in an environment of its own, so it cannot judge inside a training. Put it first in "
                "`metrics` instead: it then chooses the winner, and among the models of each `choose` step."
            )
        return metric


class Engine(Section):
    """How the work is divided and sped up. None of it is in any key."""

    micro_tokens: Block = 8192  # of a batch, in one forward pass
    compile: bool = True  # these three act only on a GPU
    cuda_graphs: bool = True
    kernels: bool = True
    checkpoint_minutes: Weight = 10.0
