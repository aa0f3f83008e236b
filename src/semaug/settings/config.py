"""An experiment, as users write it."""

import json
import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from semaug.errors import SemaugError
from semaug.settings.comet import Comet
from semaug.settings.corpora import Cleaning, Data, Segmentation
from semaug.settings.decoding import BLOCK, HBAR, MinP, Sample, Search, Threshold
from semaug.settings.presets import with_defaults
from semaug.settings.pretrained import Fitted
from semaug.settings.section import (
    Block,
    Count,
    Device,
    Hbar,
    LanguageCode,
    Listed,
    Metric,
    Name,
    OneOrMore,
    Precision,
    Rank,
    Samples,
    Section,
    Seed,
    check_distinct,
    merged,
    validated,
)
from semaug.settings.shapes import PresetShape
from semaug.settings.systems import System, expand
from semaug.settings.training import Engine, Training

UNKEYED = {"device", "engine", "shards", "shared_cache", "custom", "comet"}  # in no key as they are written
MOST_SHARDS = 5_000
MOST_RUNS = 1_000  # systems, times their values of ħ, N and seed

TUNED = ("optimizer", "lr", "warmup", "schedule")  # for one optimiser, so a change to another leaves them behind


class Synthesis(Section):
    """The defaults of a step that generates."""

    method: Literal["controllable", "beam"] = "controllable"
    seed: Seed = Sample().seed
    block: Block = BLOCK
    min_p: MinP = Sample().min_p
    teachers: int = Field(default=1, ge=1, le=16)  # replicas of each teacher that is trained here
    rounds: int = Field(default=1, ge=1, le=16)  # in which a student of both directions teaches the next


class Mono(Section):
    """How `data.mono` is used."""

    max_length: int = Field(default=100, ge=1, le=1023)  # subwords
    real_share: float = Field(default=0.5, gt=0, lt=1)  # of the pairs that training visits
    rank: Rank = "mean"


class Shards(Section):
    """How many jobs share a stage. By default it follows from the size of the corpus."""

    prepare: Annotated[Count, Field(le=MOST_SHARDS)] | None = None
    synthesize: Annotated[Count, Field(le=MOST_SHARDS)] | None = None

    def count(self, stage: str, lines: int, lines_a_shard: int) -> int:
        given: int | None = getattr(self, stage)
        if given and given > lines:
            raise SemaugError(f"config: shards.{stage}: {given:,} shards are more than the corpus's {lines:,} lines")
        return given or math.ceil(lines / lines_a_shard)


class Config(Section):
    """The settings of an experiment, with every default filled in."""

    source: LanguageCode
    target: LanguageCode
    name: Name
    data: Data
    clean: Cleaning = Cleaning()
    model: PresetShape
    subwords: Segmentation
    train: Training
    finetune: Training
    directions: Literal["separate", "both"] = "separate"
    reverse: Fitted | None = None
    start: Fitted | None = None
    hbar: Annotated[list[Threshold], Listed, AfterValidator(check_distinct)] = Field(default=[HBAR])
    sweep: Annotated[list[Hbar], Listed] = Field(default=[], max_length=MOST_RUNS)
    samples: OneOrMore[Samples] = Field(default=[Sample().samples])
    synthesis: Synthesis = Synthesis()
    mono: Mono = Mono()
    systems: Annotated[list[System], BeforeValidator(expand)] = Field(
        default=["baseline", "syn", "scn"], validate_default=True
    )
    seeds: OneOrMore[Seed] = Field(default=[1])
    decode: Search
    as_is: bool = False  # lines go to a model whole and unchanged
    metrics: OneOrMore[Metric] = Field(default=["bleu"])
    comet: Comet = Comet()
    device: Device = "auto"
    precision: Precision = "auto"
    engine: Engine = Engine()
    shards: Shards = Shards()
    shared_cache: str | None = None
    custom: Any = None  # for the user's own rules

    _given: dict[str, Any] = PrivateAttr(default={})

    def changed(self, changes: dict[str, Any], where: str, defaults: dict[str, Any] | None = None) -> "Config":
        """The config with other settings and no systems. Defaults follow the changes, as a new preset's sizes do."""
        given = merged(defaults or {}, self._given)
        for key, later in (("train", ["train", "finetune"]), ("finetune", ["finetune"])):
            asked = keys.get("optimizer") if isinstance(keys := changes.get(key), dict) else None
            if (asked.get("name") if isinstance(asked, dict) else asked) not in (
                None,
                getattr(self, key).optimizer.name,
            ):
                given |= {one: {k: v for k, v in (given.get(one) or {}).items() if k not in TUNED} for one in later}
        return _parse(merged(given, changes) | {"systems": [], "sweep": []}, where)

    def of(self, system: System) -> "Config":
        varied = self.changed(system.changes, f"config: systems: {system.name}", system.defaults)
        faults = {
            "has no data.train": not varied.data.train,
            "trains from start.model, which has its own shape, so give it start: null or no model": varied.start
            and (varied.model.latent or "model" in system.changes),
        }
        for fault in filter(faults.get, faults):
            raise SemaugError(f"config: systems: {system.name} {fault}")
        return varied

    @property
    def given(self) -> dict[str, Any]:
        """The config as a user's own rules see it: as it was written, with the commonest defaults."""
        return {"name": self.name, "hbar": HBAR, "samples": Sample().samples, "custom": {}} | self._given

    @property
    def described(self) -> dict[str, Any]:
        """The settings that decide the results, without the places of the corpora."""
        settings: dict[str, Any] = json.loads(self.model_dump_json(exclude=UNKEYED))
        settings["data"] = vars(self.data.conventions) | {"weights": list(self.data.weights)}
        settings["hbar"] = ["auto" if hbar is None else hbar for hbar in settings["hbar"]]
        return settings | {"systems": [system.name for system in self.systems]}

    @property
    def flat(self) -> dict[str, Any]:
        """Those settings and the corpora, by dotted key."""
        flat: dict[str, Any] = {}
        for key, value in (self.described | {"data": self._given["data"]}).items():
            flat |= (
                {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
            )
        return flat

    @field_validator("name")
    @classmethod
    def _check_name_is_free(cls, name: str) -> str:
        if name.lower() == "store":
            raise ValueError("results/store holds the artefacts of all experiments; choose another name")
        return name

    @field_validator("finetune")
    @classmethod
    def _check_no_patience(cls, finetune: Training) -> Training:
        if finetune.patience is not None:
            raise ValueError("remove 'patience': fine-tuning never stops early, so that updates are equal")
        return finetune

    @field_validator("systems")
    @classmethod
    def _check_system_names(cls, systems: list[System]) -> list[System]:
        check_distinct([system.name for system in systems])
        return systems

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.source.lower() == self.target.lower():
            raise ValueError(f"source and target are both '{self.source}'; they name the files, so must differ")
        if math.prod(max(1, len(axis)) for axis in (self.systems, self.hbar, self.samples, self.seeds)) > MOST_RUNS:
            raise ValueError(f"systems, hbar, samples and seeds make more than {MOST_RUNS:,} combinations")
        if self.directions == "both" and self.subwords.vocabulary != "joint":
            raise ValueError("one model for both directions needs subwords: {vocabulary: joint}")
        if self.reverse and self.reverse.extend:
            raise ValueError("reverse.extend would add pieces that nothing trains. Only start can be extended")
        if not self.data.train:
            if self.reverse and self.reverse.trim:
                raise ValueError("reverse.trim needs data.train, to tell which pieces the model must write")
            if not self.reverse or self.systems or self.start:
                raise ValueError("without data.train, only synthesis can run: set reverse: {model: M} and systems: []")
            if None in self.hbar or self.sweep or not self.hbar:
                raise ValueError("without data.train, give hbar as numbers: auto and sweep need validation data")
        return self


def parse_config(values: dict[str, Any]) -> Config:
    config = _parse(values, "config")
    for system in config.systems:
        config.of(system)
    return config


def _parse(values: dict[str, Any], where: str) -> Config:
    # A heading with nothing under it is YAML's null.
    given = {key: value for key, value in values.items() if value is not None}
    config = validated(Config, with_defaults(given), where)
    config._given = given
    return config
