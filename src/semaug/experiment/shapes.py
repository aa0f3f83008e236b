"""The settings that describe a network."""

from typing import Literal, Self

from pydantic import Field, model_validator

from semaug.experiment.settings import Count, Section, Share


class Shape(Section):
    encoder_layers: Count
    decoder_layers: Count
    width: int = Field(ge=2, multiple_of=2)
    feed_forward: Count
    heads: Count
    dropout: Share

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class PresetShape(Shape):
    preset: Literal["demo", "tiny", "small", "base", "big"]
