"""The synthetic corpus as users get it. Each block is a gzip member, so files join end to end."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ints, Ragged

TABLE = "samples.tsv.gz"
TABLE_HEADER = "line\tsample\tlog_probability\n"


class Block(NamedTuple):
    prepared: Path
    sources: Ragged  # N for each target
    targets: Ragged
    lines: Ints
    log_probabilities: Sequence[float]


def corpus_files(prepared: Prepared) -> list[str]:
    return [*(f"train.{language}.gz" for language in prepared.languages), TABLE]


def compress(text: str) -> bytes:
    return gzip.compress(text.encode(), compresslevel=4, mtime=0)


def as_files(block: Block) -> tuple[Ragged, list[bytes]]:
    """The block's ids, and its part of each of the `corpus_files`."""
    source, target = worker_codecs(block.prepared)
    samples = len(block.sources) // len(block.targets)
    places = ((line, number) for line in block.lines.tolist() for number in range(1, samples + 1))
    texts = (
        (f"{source.decode(ids)}\n" for ids in block.sources.tolist()),
        (f"{target.decode(ids)}\n" * samples for ids in block.targets.tolist()),
        (f"{line}\t{n}\t{value:.4f}\n" for (line, n), value in zip(places, block.log_probabilities, strict=True)),
    )
    return block.sources, [compress("".join(lines)) for lines in texts]
