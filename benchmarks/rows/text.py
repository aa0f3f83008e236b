"""From raw text to ids: the whole `semaug run prepare`, against the stock commands.

Those are spared cleaning, the vocabulary and the ids, which semaug's time includes.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from benchmarks.corpora import EUROPARL, europarl, write_pairs
from benchmarks.experiments import Experiment
from benchmarks.options import Options
from benchmarks.processes import run, script
from benchmarks.table import Failed, Result, Target
from semaug.data.prepared import Prepared
from semaug.text.lines import read_lines
from semaug.text.tokenizers import MARKS, tokenizer

# The stock command with another default. Under the pinned click, none of its flags turns XML escaping off.
SACREMOSES = "from sacremoses.cli import cli; cli(default_map={'tokenize': {'xml_escape': False}})"


def to_ids(options: Options) -> Iterator[Result]:
    """raw text to ids with BPE learning, against sacremoses and subword-nmt"""
    train, valid = europarl(options)
    folder, merges = Path(tempfile.mkdtemp(dir=options.scratch)), options.size(500, 32_000)
    prefixes = write_pairs(folder / "raw", train), write_pairs(folder / "valid", valid)
    settings = {"subwords": {"merges": merges}, "clean": {"max_length": 1023, "max_ratio": 1000}}
    experiment = Experiment(options, EUROPARL, *prefixes, settings)
    ours = experiment.run("prepare")
    if (results := experiment.results("prepared"))["kept"] != len(train):
        raise Failed(f"the corpus should be clean already, but semaug dropped {results['dropped']}")
    steps = _stock(options, folder, merges)

    prepared = Prepared(experiment.artefact("prepared"))
    for side, language in enumerate(EUROPARL):
        pieces, split = prepared.codec(side).pieces, tokenizer(language).split
        _require_same((split(pair[side]) for pair in train), folder / f"words.{language}", "")
        ids = prepared.train(side).tolist()
        _require_same(([pieces[i] for i in line] for line in ids), folder / f"pieces.{language}", "@@")
    note = "same words and pieces; stock: " + ", ".join(f"{step} {seconds:.1f} s" for step, seconds in steps.items())
    title = f"Text to ids, {len(train):,} pairs, {merges:,} merges"
    yield Result(title, ours, "s", "stock commands", sum(steps.values()), Target(least=2), note, inverse=True)


def _stock(options: Options, folder: Path, merges: int) -> dict[str, float]:
    threads = options.threads
    steps = dict.fromkeys(("tokenise", "learn", "apply"), 0.0)
    for language in EUROPARL:
        command = [sys.executable, "-c", SACREMOSES, "-l", language, "-j", threads, "-q", "tokenize"]
        steps["tokenise"] += run(options, command, folder, folder / f"raw.{language}", folder / f"words.{language}")
    (folder / "words").write_bytes(b"".join((folder / f"words.{language}").read_bytes() for language in EUROPARL))
    bpe, workers = script("subword-nmt"), ["--num-workers", threads]
    steps["learn"] = run(options, [bpe, "learn-bpe", "-i", "words", "-o", "codes", "-s", merges, *workers], folder)
    for language in EUROPARL:
        files = ["-i", f"words.{language}", "-o", f"pieces.{language}"]
        steps["apply"] += run(options, [bpe, "apply-bpe", "-c", "codes", *files, *workers], folder)
    return steps


def _require_same(ours: Iterable[list[str]], stock: Path, suffix: str) -> None:
    bare = ([token.strip(MARKS) for token in line] for line in ours)
    theirs = ([token.removesuffix(suffix) for token in line.split()] for line in read_lines(stock))
    for number, (one, other) in enumerate(zip_longest(bare, theirs), 1):
        if one != other:
            raise Failed(f"{stock.name}, line {number}: semaug has {one}, and the stock commands {other}")
