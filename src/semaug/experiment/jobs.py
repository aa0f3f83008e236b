"""One class for each kind of artefact. A job's fields are all that its stage may read, and make its key."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.experiment.datasets import Dataset
from semaug.experiment.settings import (
    Cleaning,
    Device,
    Engine,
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


class Job(Section):
    stage: ClassVar[str]  # its folder in the store
    version: ClassVar[int] = 1  # raise it, in the subclass, whenever a change of code alters the artefact

    label: str  # for people; made only of keyed settings, so that one key has one path

    @cached_property
    def path(self) -> Path:
        keyed = self.model_dump(exclude={"label", "device", "engine", "shards"}, context="key")
        text = json.dumps([self.stage, self.version, keyed], sort_keys=True, default=lambda parent: parent.name)
        return STORE / self.stage / f"{self.label}-{xxh3_64_hexdigest(text.encode())[:12]}"

    @property
    def inputs(self) -> list[Path]:
        """The artefacts that this one is made from: every path among the fields."""
        return list(dict.fromkeys(_paths(self.model_dump())))

    def save(self) -> None:
        write_json(beside("jobs", self.path, ".json"), json.loads(self.model_dump_json()))


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)


class Prepare(Job):
    stage = "prepared"
    source: str
    target: str
    train: list[Dataset]
    valid: list[Dataset]
    test: list[Dataset]
    clean: Cleaning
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
    index: int
    count: int


class Merge(Generation):
    stage = "synthetic"
    version = Shard.version  # shards are outside the key, so a change to them must show here
    shards: list[Path]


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
    name: str
    settings: str
    prepared: Path
    reverse: Path
    starts: list[Path]
    measured: list[Path]
    synthetic: list[Path]
    runs: list[Run]


KINDS = {
    kind.stage: kind for kind in (Prepare, Reverse, Start, Shard, Merge, Measure, Finetune, Evaluate, Sweep, Report)
}


def load_job(artefact: Path) -> Job:
    """The job that was saved for `artefact` when its run began, whatever the config says by now."""
    file = beside("jobs", artefact, ".json")
    if not file.exists():
        raise SemaugError(f"no run has planned {artefact}")
    job = KINDS[artefact.parent.name].model_validate(read_json(file))
    if job.path != artefact:
        raise SemaugError(f"semaug or {file} has changed since {artefact} was planned. Start the run again.")
    return job
