"""The synthetic corpus as users get it. Each block is a gzip member, so files join end to end."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semaug.data.prepared import worker_codecs
from semaug.data.ragged import Ints, Ragged

TABLE = "samples.tsv.gz"
TABLE_HEADER = "line\tsample\tlog_probability\n"
COUNTS = ("steps", "drawn", "capped", "guessed", "lost")
FACTS = np.dtype([("log_probability", "<f8"), *((name, "<i4") for name in COUNTS), ("copies", "?")])  # of a sample

Sentences = Ragged | list[str]  # as ids of the prepared corpus, or as text


class Block(NamedTuple):
    """The translations of some lines."""

    prepared: Path | None
    side: int  # that was read
    written: Ragged  # N for each line
    retold: dict[int, str]  # those that were written as text in place of ids, by their place
    given: Sentences
    real: Ragged | None  # each line's own counterpart
    lines: Ints
    facts: NDArray[np.void]  # all but whether it is a copy


class Written(NamedTuple):
    """A block as it is stored."""

    ids: Ragged  # none without a prepared corpus
    facts: NDArray[np.void]
    files: list[bytes]  # its part of each of the `corpus_files`


def corpus_files(written: str, given: str) -> list[str]:
    return [f"train.{written}.gz", f"train.{given}.gz", TABLE]


def compress(text: bytes) -> bytes:
    return gzip.compress(text, compresslevel=4, mtime=0)


def write(block: Block) -> Written:
    codecs = worker_codecs(block.prepared)[:: 1 if block.side else -1] if block.prepared else []
    ids, places = block.written, np.arange(len(block.written))
    written = [block.retold[i] if i in block.retold else codecs[0].decode(one) for i, one in enumerate(ids.tolist())]
    given = list(map(codecs[1].decode, block.given.tolist())) if isinstance(block.given, Ragged) else block.given
    places[list(block.retold)] = len(ids) + np.arange(len(block.retold))
    ids = (
        (ids + Ragged.of(list(map(codecs[0].encode, block.retold.values())))).take(places) if codecs else Ragged.of([])
    )
    samples = len(written) // len(given)
    facts = np.zeros(len(written), FACTS)
    facts[list(block.facts.dtype.names or ())] = block.facts
    if block.real is not None:
        facts["copies"] = ids.equals(block.real.take(np.arange(len(ids)) // samples))
    numbers = ((line, number) for line in block.lines.tolist() for number in range(1, samples + 1))
    texts = (
        (f"{line}\n" for line in written),
        (f"{line}\n" * samples for line in given),
        (
            f"{line}\t{n}\t{total:.4f}\n"
            for (line, n), total in zip(numbers, facts["log_probability"].tolist(), strict=True)
        ),
    )
    return Written(ids, facts, [compress("".join(lines).encode()) for lines in texts])
