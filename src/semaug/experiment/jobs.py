"""One class for each kind of artefact. A job's fields are all that its stage may read, and make its key."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field
from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.experiment.datasets import Dataset
from semaug.experiment.settings import (
    Cleaning,
    Device,
    Engine,
    Needs,
    Objective,
    Precision,
    Sampling,
    Schedule,
    Search,
    Section,
    Segmentation,
    Shape,
)
from semaug.experiment.store import STORE, beside
from semaug.files import read_json, write_json

# These say where and how a job runs, never what it makes.
UNKEYED = {"label", "needs", "shards", "cache", "device", "engine"}


class Job(Section):
    stage: ClassVar[str]  # its folder in the store
    version: ClassVar[int] = 1  # raise it, in the subclass, whenever a change of code alters the artefact
    shareable: ClassVar[bool] = True

    label: str  # for people; made only of keyed settings, so that one key has one path
    needs: Needs
    shards: list[Path] = Field(default=[])  # temporary artefacts that it gathers
    cache: str | None = None

    @cached_property
    def path(self) -> Path:
        keyed = self.model_dump(exclude=UNKEYED, context="key")
        text = json.dumps([self.stage, self.version, keyed], sort_keys=True, default=lambda parent: parent.name)
        return STORE / self.stage / f"{self.label}-{xxh3_64_hexdigest(text.encode())[:12]}"

    @cached_property
    def parents(self) -> list[Path]:
        """The artefacts that this one is made from: every path among the keyed fields."""
        return list(dict.fromkeys(_paths(self.model_dump(exclude=UNKEYED))))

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


class Reading(Job):
    source: str
    target: str
    train: list[Dataset]
    clean: Cleaning


class Tokenize(Reading):
    stage = "tokenized"
    shareable = False
    index: int
    count: int


class Prepare(Reading):
    stage = "prepared"
    version = Tokenize.version  # shards are outside the key, so a change to them must show here
    valid: list[Dataset]
    test: list[Dataset]
    subwords: Segmentation


class Computation(Job):
    """A job that runs a network."""

    prepared: Path
    precision: Precision
    device: Device
    engine: Engine


class Training(Computation):
    schedule: Schedule
    seed: int


class Start(Training):
    stage = "start"
    shape: Shape


class Reverse(Start):
    stage = "reverse"


class Finetune(Training):
    stage = "systems"
    start: Path
    synthetic: Path | None
    objective: Objective


class Generation(Computation):
    reverse: Path
    sampling: Sampling


class Shard(Generation):
    stage = "shards"
    shareable = False
    index: int
    count: int


class Merge(Job):
    stage = "synthetic"
    version = Shard.version
    prepared: Path
    reverse: Path
    sampling: Sampling
    precision: Precision


class Measure(Generation):
    stage = "measured"
    method: Literal["controllable", "beam"]


class Evaluate(Computation):
    stage = "evaluated"
    model: Path
    test: Dataset
    search: Search


class Sweep(Job):
    stage = "sweep"
    shareable = False
    name: str
    measured: list[Path]


class Run(Section):
    """One trained system, as the report lists it."""

    system: str
    title: str  # its name among all runs
    hbar: float | None
    samples: int | None
    seed: int
    model: Path
    evaluated: dict[str, Path]


class Report(Job):
    stage = "report"
    shareable = False
    name: str
    settings: str
    prepared: Path
    reverse: Path
    starts: list[Path]
    measured: list[Path]
    synthetic: list[Path]
    runs: list[Run]


KINDS = {
    kind.stage: kind
    for kind in (Tokenize, Prepare, Reverse, Start, Shard, Merge, Measure, Finetune, Evaluate, Sweep, Report)
}


def load_job(artefact: Path) -> Job:
    """The job that was saved for `artefact` when its run began, whatever the config says by now."""
    file = beside("jobs", artefact)
    if not file.exists():
        raise SemaugError(f"no run has planned {artefact}")
    job = KINDS[artefact.parent.name].model_validate(read_json(file))
    if job.path != artefact:
        raise SemaugError(f"semaug or {file} has changed since {artefact} was planned. Start the run again.")
    return job
