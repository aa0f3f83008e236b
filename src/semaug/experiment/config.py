"""An experiment, as users write it."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from semaug.experiment.corpora import Cleaning, Data, Segmentation
from semaug.experiment.presets import with_defaults
from semaug.experiment.settings import (
    Count,
    Device,
    Engine,
    Hbar,
    Listed,
    Name,
    Objective,
    OneOrMore,
    Precision,
    Samples,
    Sampling,
    Schedule,
    Search,
    Section,
    Seed,
    check_distinct,
    validated,
)
from semaug.experiment.shapes import PresetShape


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
        check_distinct([system.name for system in systems])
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
