"""The jobs that write and measure synthetic sources."""

from pathlib import Path
from typing import Literal

from semaug.experiment.jobs.base import Computation, Job
from semaug.experiment.settings import Precision, Sampling


class Generation(Computation):
    reverse: Path
    sampling: Sampling


class Shard(Generation):
    stage = "shards"
    maker = "synthesize:sample_shard"
    shareable = False
    index: int
    count: int


class Merge(Job):
    stage = "synthetic"
    maker = "merge:merge_shards"
    version = Shard.version
    prepared: Path
    reverse: Path
    sampling: Sampling
    precision: Precision


class Measure(Generation):
    stage = "measured"
    maker = "synthesize:measure_samples"
    method: Literal["controllable", "beam"]
