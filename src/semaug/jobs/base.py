"""The base of all jobs, and how a job's fields make its key."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field
from xxhash import xxh3_64_hexdigest

from semaug.files import write_json
from semaug.settings.section import Device, Precision, Section
from semaug.settings.training import Engine
from semaug.store.paths import STORE, beside

# These say where and how a job runs, never what it makes.
UNKEYED = {"label", "needs", "shards", "cache", "device", "engine", "max_dropped"}


class Needs(Section):
    """An estimate of what a job takes."""

    cpu_seconds: float = 5
    gpu_seconds: float = 5
    memory_mb: float = 2000
    disk_mb: float = 0.1
    gpu_mb: float | None = None  # only of a job that is small enough to share its GPU

    def seconds(self, gpu: bool) -> float:
        return self.gpu_seconds if gpu else self.cpu_seconds


class Outcome(BaseModel):
    """What a stage tells of its artefact, in the record."""

    model_config = ConfigDict(ser_json_inf_nan="strings")


class Job(Section):
    """The description of one artefact: all that its stage may read."""

    stage: ClassVar[str]  # its folder in the store
    maker: ClassVar[str]  # its function in semaug.stages; by name, so that a stage imports only what it needs
    made_by: ClassVar[tuple[str, ...]]  # rules of the workflow, one for each role
    version: ClassVar[int] = 1  # raise it, in the subclass, whenever a change of code alters the artefact
    shareable: ClassVar[bool] = True

    label: str  # for people
    needs: Needs
    shards: list[Path] = Field(default=[])  # temporary artefacts that it gathers
    cache: str | None = None

    @property
    def stem(self) -> str:
        """The start of its artefact's name. It is made only of keyed settings, so that one key has one path."""
        return self.label

    @property
    def rule(self) -> str:
        return self.made_by[0]

    @cached_property
    def path(self) -> Path:
        keyed = self.model_dump(exclude=UNKEYED, context="key")
        text = json.dumps([self.stage, self.version, keyed], sort_keys=True, default=lambda parent: parent.name)
        return STORE / self.stage / f"{self.stem}-{xxh3_64_hexdigest(text.encode())[:12]}"

    @cached_property
    def parents(self) -> list[Path]:
        """The artefacts that this one is made from: every path among the keyed fields."""
        return self.paths(*type(self).model_fields.keys() - UNKEYED)

    def paths(self, *fields: str) -> list[Path]:
        return list(dict.fromkeys(_paths(self.model_dump(include=set(fields)))))

    @property
    def inputs(self) -> list[Path]:
        return self.parents + self.shards

    @property
    def shared(self) -> Path | None:
        """Its place in the shared cache, which is flat so that no user owns a folder that another must write to."""
        return Path(self.cache) / f"{self.stage}-{self.path.name}" if self.cache and self.shareable else None

    def as_json(self) -> dict[str, Any]:
        return dict(json.loads(self.model_dump_json()))

    def save(self) -> None:
        write_json(beside("jobs", self.path), self.as_json())


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)


class Computation(Job):
    """A job that runs a network."""

    precision: Precision
    device: Device
    engine: Engine
