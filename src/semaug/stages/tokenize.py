"""Tokenising one part of the corpus, with the cleaning that needs no other pair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from semaug.data.ragged import append_array, map_array
from semaug.errors import SemaugError
from semaug.inputs.datasets import Dataset
from semaug.jobs.prepare import Reading, Tokenize
from semaug.jobs.workspace import Results, Workspace
from semaug.text.cleaning import Screen, Screened
from semaug.text.identification import mostly_swapped
from semaug.text.lines import blocks
from semaug.text.loading import load_codec
from semaug.text.noise import Noise, spread
from semaug.text.parallel import parallel_map

BLOCK = 5_000  # pairs
HEAD = 100  # pairs


def tokenize(job: Tokenize, space: Workspace) -> Results:
    if not job.index:
        check_sides("data.train", job.train, (job.source, job.target), job.clean.max_dropped)
    total = sum(dataset.counted() for dataset in job.train)
    mine = range(total * job.index // job.count, total * (job.index + 1) // job.count)
    # Read to the end, since only then is the corpus known to be the one that was planned.
    pairs = (pair for i, pair in enumerate(chain.from_iterable(d.pairs() for d in job.train)) if i in mine)
    (space.out / "hashes").touch()
    with (space.out / "words").open("wb") as file:
        for block in parallel_map(fitted(screen(job), job.train), blocks(pairs, BLOCK), space.threads):
            file.writelines(block.lines)
            append_array(space.out / "hashes", block.hashes)
    return {}


def screen(job: Reading) -> Screen:
    """With the rules of the model that training starts from, if there is one."""
    clean, codes = job.clean, (job.source, job.target)
    given = [load_codec(job.codecs / "model", code).rules for code in codes] if job.codecs else []
    return Screen(*codes, clean.limit, clean.max_ratio, clean.causes, job.conventions, given)


def fitted(plain: Screen, corpora: Sequence[Dataset]) -> Screen:
    """With the tests for noise, as they suit these corpora. Every shard finds the same."""
    pairs, size = chain.from_iterable(one.pairs() for one in corpora), sum(one.counted() for one in corpora)
    codes = plain.source, plain.target
    return replace(plain, noise=Noise.fitted(plain.causes, codes, pairs, size, plain.conventions.tokenized))


def check_sides(key: str, corpora: Sequence[Dataset], codes: Sequence[str], max_dropped: float) -> None:
    """Stop at a corpus whose sides are swapped throughout. Its first pairs acquit most without a pass over them."""
    for one in corpora if max_dropped < 1 else ():
        if mostly_swapped(islice(one.pairs(), HEAD), *codes) and mostly_swapped(
            spread(one.pairs(), one.counted()), *codes
        ):
            raise SemaugError(
                f"{key}: the sides of {one.corpus.path} are swapped: its '{codes[0]}' side reads as '{codes[1]}', "
                "and the other way round. Exchange its files, or give its `columns` in the other order. "
                "If it is right as it is, set clean: {max_dropped: 1}."
            )


def read_shards(shards: list[Path]) -> Iterator[Screened]:
    """Every pair of the corpus, in order."""
    for shard in shards:
        hashes = map_array(shard / "hashes", "<u8").reshape(-1, 2)
        with (shard / "words").open("rb") as file:
            for number, lines in enumerate(blocks(file, BLOCK)):
                yield Screened(lines, hashes[number * BLOCK : (number + 1) * BLOCK])
