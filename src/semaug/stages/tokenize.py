"""Tokenising one part of the corpus, with the cleaning that needs no other pair."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from semaug.data.ragged import append_array, map_array
from semaug.jobs.prepare import Reading, Tokenize
from semaug.jobs.workspace import Results, Workspace
from semaug.text.cleaning import Screen, Screened
from semaug.text.lines import blocks
from semaug.text.loading import load_codec
from semaug.text.parallel import parallel_map

BLOCK = 5_000  # pairs


def tokenize(job: Tokenize, space: Workspace) -> Results:
    total = sum(dataset.counted() for dataset in job.train)
    mine = range(total * job.index // job.count, total * (job.index + 1) // job.count)
    # Read to the end, since only then is the corpus known to be the one that was planned.
    pairs = (pair for i, pair in enumerate(chain.from_iterable(d.pairs() for d in job.train)) if i in mine)
    (space.out / "hashes").touch()
    with (space.out / "words").open("wb") as file:
        for block in parallel_map(screen(job), blocks(pairs, BLOCK), space.threads):
            file.writelines(block.lines)
            append_array(space.out / "hashes", block.hashes)
    return {}


def screen(job: Reading) -> Screen:
    """With the rules of the model that training starts from, if there is one."""
    clean, codes = job.clean, (job.source, job.target)
    given = [load_codec(job.codecs / "model", code).rules for code in codes] if job.codecs else []
    return Screen(*codes, clean.limit, clean.max_ratio, clean.causes, job.conventions, given)


def read_shards(shards: list[Path]) -> Iterator[Screened]:
    """Every pair of the corpus, in order."""
    for shard in shards:
        hashes = map_array(shard / "hashes", "<u8").reshape(-1, 2)
        with (shard / "words").open("rb") as file:
            for number, lines in enumerate(blocks(file, BLOCK)):
                yield Screened(lines, hashes[number * BLOCK : (number + 1) * BLOCK])
