"""The jobs that write, take in and measure synthetic pairs."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Computation, Job, Outcome
from semaug.settings.corpora import Cleaning
from semaug.settings.decoding import Method
from semaug.settings.section import Later, Precision, Rank


class Generation(Job):
    """What a synthetic corpus and its shards have in common."""

    prepared: Path | None  # there is none without parallel data
    teachers: list[Path]
    mono: Path | None  # the text that is read, in place of the training pairs
    side: int  # that is read: 1 for targets
    method: Method
    sweep: list[Path]  # the measurements from which an automatic ħ is chosen
    block: int
    precision: Precision
    as_is: Annotated[bool, Later(True)] = True

    @property
    def stem(self) -> str:
        return "mono-" * bool(self.mono) + "forward-" * (not self.side) + self.method.label


class Shard(Generation, Computation):
    """The translations of one part of the text."""

    stage = "shards"
    maker = "shard:shard"
    made_by = ("sample_shard",)
    shareable = False
    index: int
    count: int

    @property
    def stem(self) -> str:
        return f"{super().stem}-{self.index + 1}of{self.count}"


class Sampled(Outcome):
    """How a shard was written."""

    method: Method  # with the ħ that was chosen
    tally: dict[str, int] = Field(default={})  # text.tally says what is counted


class Generated(Sampled):
    """The counts of a synthetic corpus."""

    samples: int
    steps: int
    drawn: int
    copies: int


class Generate(Generation):
    """Synthetic pairs, joined from shards, which may hold more samples than it takes.

    The shards are outside the key, so raise its version with theirs whenever they would hold other samples.
    """

    stage = "generated"
    maker = "generate:generate"
    made_by = ("merge_shards",)
    stand_in: Rank | None  # one more sample is taken, and the best by this rank comes first


class Adopt(Job):
    """Synthetic pairs that another tool wrote, cleaned and encoded."""

    stage = "adopted"
    maker = "adopt:adopt"
    made_by = ("adopt_pairs",)
    prepared: Path
    corpora: list[Dataset]
    held_out: list[Dataset]
    clean: Cleaning


class Measured(Outcome):
    """A row of the paper's Table 5, with what the report shows beside it."""

    method: Method
    bleu: float
    syn_real: float
    syn_syn: float | None
    sampled_share: float
    entropies: dict[str, Any]
    examples: list[dict[str, Any]]


class Measure(Computation):
    """The quality and diversity of the sources that a teacher writes for the validation targets."""

    stage = "measured"
    maker = "measure:measure"
    made_by = ("measure_samples",)
    prepared: Path
    teachers: list[Path]
    method: Method

    @property
    def stem(self) -> str:
        return self.method.label
