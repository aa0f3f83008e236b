"""All that is needed to build a network before its weights are loaded."""

from typing import Literal

from semaug.experiment.settings import Count
from semaug.experiment.shapes import Shape

Activation = Literal["relu", "gelu", "swish"]


class Architecture(Shape):
    source_types: Count
    target_types: Count
    shared_embeddings: bool  # between the languages; the target's are always the output layer too
    scn: bool = False
    norm: Literal["pre", "post"] = "pre"  # of each block's input and of the top layer, or after each residual sum
    activation: Activation = "relu"
    output_bias: bool = False
