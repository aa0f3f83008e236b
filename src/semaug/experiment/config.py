"""An experiment, as users write it."""

from collections import Counter
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from semaug.experiment.presets import with_defaults
from semaug.experiment.settings import (
    Cleaning,
    Count,
    Device,
    Engine,
    Hbar,
    Objective,
    Precision,
    Samples,
    Sampling,
    Schedule,
    Search,
    Section,
    Seed,
    Segmentation,
    Shape,
    validated,
)

T = TypeVar("T")


def _check_name(name: str) -> str:
    if not (name[:1].isalnum() and len(name) <= 64 and all(c.isalnum() or c in "._+-" for c in name)):
        raise ValueError(f"{name!r} becomes part of a path, so it must be 1 to 64 letters, digits or . _ + -")
    return name


def _check_distinct(values: list[T]) -> list[T]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


Name = Annotated[str, AfterValidator(_check_name)]
Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
OneOrMore = Annotated[list[T], Field(min_length=1), Listed, AfterValidator(_check_distinct)]
Named = Annotated[dict[Name, str], BeforeValidator(lambda value: {"test": value} if isinstance(value, str) else value)]


class Data(Section):
    train: OneOrMore[str]
    valid: OneOrMore[str]
    test: Named = Field(min_length=1)
    extra_test: Named = Field(
        default={}
    )  # scored, but not removed from the training data, so adding one trains nothing

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _check_distinct([*self.test, *self.extra_test])
        return self


class PresetShape(Shape):
    preset: Literal["demo", "tiny", "small", "base", "big"]


class Synthesis(Section):
    seed: Seed = Sampling().seed
    block: Count = Sampling().block


class Shards(Section):
    """How many jobs share a stage. By default it follows from the size of the corpus."""

    prepare: Count | None = None
    synthesize: Count | None = None


class System(Objective):
    name: Name

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given, "base": given}
        return {"base": given.get("name")} | given if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == "reverse":
            raise ValueError("the name 'reverse' is taken by the reverse model")
        if self.base != "scn" and (idle := sorted(self.model_fields_set - {"name", "base"})):
            raise ValueError(f"'{idle[0]}' belongs to the scn objective, and '{self.name}' has base {self.base}")
        if not self.lambda1 + self.lambda2:
            raise ValueError("lambda1 and lambda2 are both 0, so nothing would learn to translate")
        return self


class Config(Section):
    source: Name
    target: Name
    name: Name
    data: Data
    clean: Cleaning = Cleaning()
    model: PresetShape
    subwords: Segmentation
    train: Schedule
    finetune: Schedule
    hbar: OneOrMore[Hbar] = Field(default=[Sampling().hbar])
    samples: OneOrMore[Samples] = Field(default=[Sampling().samples])
    synthesis: Synthesis = Synthesis()
    systems: Annotated[list[System], Listed] = Field(default=["baseline", "syn", "scn"], validate_default=True)
    seeds: OneOrMore[Seed] = Field(default=[1])
    decode: Search
    device: Device = "auto"
    precision: Precision = "auto"
    engine: Engine = Engine()
    shards: Shards = Shards()
    shared_cache: str | None = None

    @field_validator("name")
    @classmethod
    def _check_name_is_free(cls, name: str) -> str:
        if name.lower() == "store":
            raise ValueError("results/store holds the artefacts of all experiments; choose another name")
        return name

    @field_validator("finetune")
    @classmethod
    def _check_no_patience(cls, finetune: Schedule) -> Schedule:
        if finetune.patience is not None:
            raise ValueError("remove 'patience': fine-tuning never stops early, so that updates are equal")
        return finetune

    @field_validator("systems")
    @classmethod
    def _check_system_names(cls, systems: list[System]) -> list[System]:
        _check_distinct([system.name for system in systems])
        return systems

    @model_validator(mode="after")
    def _check_languages(self) -> Self:
        if self.source.lower() == self.target.lower():
            raise ValueError(f"source and target are both '{self.source}'; they name the files, so must differ")
        return self


def parse_config(values: dict[str, Any]) -> Config:
    # A heading with nothing under it is YAML's null.
    given = {key: value for key, value in values.items() if value is not None}
    return validated(Config, with_defaults(given), "config")
