"""The jobs that write and measure synthetic sources."""

from pathlib import Path
from typing import Annotated, Literal

from semaug.jobs.base import Computation, Job
from semaug.settings.decoding import Sampling
from semaug.settings.section import Later, Precision, Rank


class Synthesis(Job):
    prepared: Path | None  # there is none without parallel data
    reverse: Path
    sampling: Sampling
    precision: Precision
    mono: Annotated[Path | None, Later(None)] = None  # its lines are the targets, in place of the training pairs'
    beam: Annotated[int | None, Later(None)] = None  # the sources are the best of so wide a search, not samples
    sweep: Annotated[list[Path] | None, Later(None)] = None  # ħ is chosen from these measurements


class Shard(Synthesis, Computation):
    stage = "shards"
    maker = "shard:sample_shard"
    version = 2
    shareable = False
    index: int
    count: int


class Merge(Synthesis):
    """Its shards may hold more samples than it takes. They are outside the key, so raise its version with theirs
    whenever they would hold other samples."""

    stage = "synthetic"
    maker = "generate:merge_shards"
    rank: Annotated[Rank | None, Later(None)] = None  # one more is taken, and the best stands in for a real source


class Measure(Computation):
    stage = "measured"
    maker = "measure:measure_samples"
    version = 2
    prepared: Path
    reverse: Path
    sampling: Sampling
    method: Literal["controllable", "beam"]
