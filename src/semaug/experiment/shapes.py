"""The settings that describe a network."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from semaug.experiment.settings import Count, Later, Section, Share, Weight

LATENT_FIELDS = {"latent", "latent_size", "kl_anneal", "free_nats"}


class Shape(Section):
    encoder_layers: Count
    decoder_layers: Count
    width: int = Field(ge=2, multiple_of=2)
    feed_forward: Count  # in an LSTM, the inner width of its attention
    heads: Count
    dropout: Share
    kind: Annotated[Literal["transformer", "lstm"], Later] = "transformer"
    embedding_width: Annotated[Count, Later] = 256  # of an LSTM
    latent: Annotated[Literal["sent", "sdec"] | None, Later] = None
    latent_size: Annotated[Count, Later] = 64
    kl_anneal: Annotated[Count | None, Later] = None  # updates until the KL has its full weight
    free_nats: Annotated[Weight, Later] = 0.0  # of a sentence's KL, which training does not charge for

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.kind == "lstm" and self.heads != 1:
            raise ValueError(f"an LSTM's attention has one head, not {self.heads}")
        if self.kind != "lstm" and self.embedding_width != Shape.model_fields["embedding_width"].default:
            raise ValueError("embedding_width belongs to the LSTM; a Transformer's embeddings have its width")
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    def plain(self) -> "Shape":
        """The same network without latents."""
        return Shape(**self.model_dump(include=Shape.model_fields.keys() - LATENT_FIELDS))


class PresetShape(Shape):
    preset: Literal["demo", "tiny", "small", "base", "big", "lstm"]

    @property
    def shape(self) -> Shape:
        """What a job gets. The latents' settings do not enter the key of a network that has none."""
        return Shape(**self.model_dump(exclude={"preset"})) if self.latent else self.plain()
