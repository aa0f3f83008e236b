"""All that is needed to build a network before its weights are loaded."""

from typing import Annotated, Literal

from semaug.settings.section import Count, Later
from semaug.settings.shapes import Shape

Activation = Literal["relu", "gelu", "swish"]


class Architecture(Shape):
    source_types: Count
    target_types: Count
    shared_embeddings: bool  # between the languages; the target's are always the output layer too
    scn: bool = False
    # Of each block's input and of the top layer, or after each residual sum.
    norm: Annotated[Literal["pre", "post"], Later("pre")] = "pre"
    activation: Annotated[Activation, Later("relu")] = "relu"
    output_bias: Annotated[bool, Later(False)] = False
    # fairseq's count positions from 2, and their slowest wave is exactly 10,000 times as slow as their fastest.
    sinusoids: Annotated[Literal["vaswani", "fairseq"], Later("vaswani")] = "vaswani"
    placeholders: Annotated[int, Later(0)] = 0  # the last types of each side, which it has learnt to copy
