"""The settings of what a training minimises."""

from typing import Annotated, Literal

from semaug.settings.section import Count, Later, Section, Weight


class Objective(Section):
    """What a system trains on, and the weights of Eq. 2."""

    base: Literal["baseline", "syn", "scn", "bt"]
    lambda1: Weight = 0.5
    lambda2: Weight = 0.5
    gamma: Weight = 1.0  # its final value
    anneal: Count | None = None  # updates until then; by default a quarter of them, 10,000 at most
    tag: Annotated[bool, Later(False)] = False  # synthetic sources begin with a token of their own
    agreement: Annotated[Weight, Later(0.0)] = 0.0  # R-Drop's weight
