"""The settings that describe a network."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from semaug.settings.section import Count, Later, Section, Share, Weight

LATENT_FIELDS = {"latent", "latent_size", "kl_anneal", "free_nats"}
MOST_PARAMETERS = 5e9  # training holds 16 bytes for each on one device

Layers = Annotated[Count, Field(le=128)]
Width = Annotated[Count, Field(le=8192)]


class Shape(Section):
    encoder_layers: Layers
    decoder_layers: Layers
    width: int = Field(ge=2, le=8192, multiple_of=2)
    feed_forward: Annotated[Count, Field(le=65_536)]  # in an LSTM, the inner width of its attention
    heads: Count
    dropout: Share
    kind: Annotated[Literal["transformer", "lstm"], Later("transformer")] = "transformer"
    embedding_width: Annotated[Width, Later(256)] = 256  # of an LSTM
    latent: Annotated[Literal["sent", "sdec"] | None, Later(None)] = None
    latent_size: Annotated[Width, Later(64)] = 64
    kl_anneal: Annotated[Count | None, Later(None)] = None  # updates until the KL has its full weight
    free_nats: Annotated[Weight, Later(0.0)] = 0.0  # of a sentence's KL, which training does not charge for

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.kind == "lstm" and self.heads != 1:
            raise ValueError(f"an LSTM's attention has one head, not {self.heads}")
        if self.kind != "lstm" and self.embedding_width != Shape.model_fields["embedding_width"].default:
            raise ValueError("embedding_width belongs to the LSTM; a Transformer's embeddings have its width")
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    @property
    def parameters(self) -> int:
        """An estimate, without the embeddings."""
        layer = 4 * self.width**2 + 2 * self.width * self.feed_forward
        return self.encoder_layers * layer + self.decoder_layers * (layer + 4 * self.width**2)

    def plain(self) -> "Shape":
        """The same network without latents."""
        return Shape(**self.model_dump(include=Shape.model_fields.keys() - LATENT_FIELDS))


class PresetShape(Shape):
    preset: Literal["demo", "tiny", "compact", "small", "base", "big", "lstm"]

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        if self.parameters > MOST_PARAMETERS:
            raise ValueError(f"its {self.parameters:,} parameters are over the limit of {MOST_PARAMETERS:,.0f}")
        return self

    @property
    def shape(self) -> Shape:
        """What a job gets. The latents' settings do not enter the key of a network that has none."""
        return Shape(**self.model_dump(exclude={"preset"})) if self.latent else self.plain()
