"""How time, memory and disk grow with a corpus ten times larger.

It is ten copies, each line led by its copy's number. So the pairs are distinct, but the number of distinct
words does not grow as it would in real text. Memory is that of Snakemake and all its jobs together.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpora import EUROPARL, EUROPARL_PAIRS, europarl, write_pairs
from benchmarks.experiments import Experiment
from benchmarks.options import Options
from benchmarks.processes import watch_memory
from benchmarks.table import Result, Target

FACTOR = 10
CPU_SYNTHESIS_PAIRS = 6_000  # all of Europarl takes hours


class Cost(NamedTuple):
    pairs: int
    seconds: float
    memory: int  # bytes at the peak
    disk: int
    remark: str


def prepare(options: Options) -> Iterator[Result]:
    """time, memory and disk of `semaug run prepare` on Europarl and on ten times as much"""
    settings = {"subwords": {"merges": options.size(500, 32_000)}}
    yield from _growth("prepare", *(_cost(options, copies, settings, "prepare") for copies in (1, FACTOR)))


def synthesize(options: Options) -> Iterator[Result]:
    """the same for `semaug run synthesize`, with a demo model; on a CPU from 6,000 pairs"""
    updates = options.size(5, 400)
    settings = {"model": {"preset": "demo"}, "train": {"updates": updates, "validate_every": updates}}
    yield from _growth("synthesize", *(_cost(options, copies, settings, "synthesize") for copies in (1, FACTOR)))


def _cost(options: Options, copies: int, settings: dict[str, Any], target: str) -> Cost:
    slow = target == "synthesize" and not options.gpu
    train, valid = europarl(options, CPU_SYNTHESIS_PAIRS if slow else EUROPARL_PAIRS)
    folder = Path(tempfile.mkdtemp(dir=options.scratch))
    pairs = ((f"{copy} {left}", f"{copy} {right}") for copy in range(copies) for left, right in train)
    prefixes = write_pairs(folder / "train", pairs), write_pairs(folder / "valid", valid)
    experiment = Experiment(options, EUROPARL, *prefixes, settings)
    if target == "synthesize":
        experiment.run("reverse")
    with watch_memory() as samples:
        seconds = experiment.run(target)
    kept = experiment.results("prepared")["kept"]
    stage, remark = "prepared", f"{kept:,} pairs"
    if target == "synthesize":  # each size has its own model, whose samples may be longer or shorter
        stage = "generated"
        remark += f" and {experiment.results(stage)['steps']:,} sampled tokens"
    cost = Cost(kept, seconds, max(samples), experiment.disk_bytes(stage), remark)
    for used in (folder, experiment.folder):
        shutil.rmtree(used)
    return cost


def _growth(target: str, small: Cost, large: Cost) -> Iterator[Result]:
    title, added = f"{target}, {FACTOR}x corpus", large.pairs - small.pairs
    note = f"{large.remark}, against {small.remark}"
    yield Result(f"{title}: time", large.seconds, "s", "1x", small.seconds, Target(most=11), note)
    note = f"{small.memory / 1e6:,.0f} MB at 1x; {(large.memory - small.memory) / added:,.0f} bytes for each added pair"
    yield Result(f"{title}: peak own memory", large.memory / 1e6, "MB", target=Target(most=2_000), note=note)
    yield Result(f"{title}: disk", (large.disk - small.disk) / added, "bytes a pair", note="of the finished artefact")
