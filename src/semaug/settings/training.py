"""The settings of one training."""

from typing import Annotated

from pydantic import Field

from semaug.settings.section import Block, Count, Section, Share, Weight


class Schedule(Section):
    """One run of training."""

    updates: Count
    batch_tokens: Block  # room on each side of an update
    lr: float = Field(gt=0, allow_inf_nan=False)  # at the end of the warm-up
    warmup: Count  # updates
    label_smoothing: Share = 0.1
    clip_norm: float = Field(default=1.0, gt=0)
    validate_every: Count  # updates
    patience: Count | None = 10  # validations without a better BLEU
    average: Annotated[Count, Field(le=1_000)] = 5  # the last validations, whose weights are averaged


class Engine(Section):
    """How the work is divided and sped up. None of it is in any key."""

    micro_tokens: Block = 8192  # of a batch, in one forward pass
    compile: bool = True  # these two act only on a GPU
    cuda_graphs: bool = True
    checkpoint_minutes: Weight = 10.0
