"""From raw corpora to ids, in two passes: clean and count words, then apply the subwords learnt from them."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged, append_array, map_array
from semaug.errors import SemaugError
from semaug.experiment.jobs import Prepare
from semaug.experiment.settings import Segmentation
from semaug.stages.artefact import Results, Workspace
from semaug.text.cleaning import Cleaner, Screen, hash_pairs
from semaug.text.codec import Codec, count_pieces, vocabulary
from semaug.text.lines import blocks
from semaug.text.parallel import parallel_map
from semaug.text.subwords import learn_codes

log = logging.getLogger(__name__)

BLOCK = 5_000  # pairs


def prepare(job: Prepare, space: Workspace) -> Results:
    languages = [job.source, job.target]
    valid = [pair for dataset in job.valid for pair in dataset.pairs()]
    if not any(source.strip() and target.strip() for source, target in valid):
        raise SemaugError("data.valid has only blank lines on one side")
    cleaner = Cleaner(hash_pairs(chain(valid, *(dataset.pairs() for dataset in job.test))))
    spool = _Spool(space.scratch)
    words = _clean(job, cleaner, spool, space.threads)
    _require_pairs(cleaner)

    codecs = _learn_codecs(languages, words, job.subwords)
    for codec in codecs:
        codec.save(space.out)
    prepared, longest = Prepared(space.out), 0
    lines, hashes = map_array(spool.lines, np.int64), map_array(spool.hashes, np.uint64).reshape(-1, 2)
    encoded = parallel_map(_Encode(space.out, job.source, job.target), spool.read(), space.threads)
    for number, sides in enumerate(encoded):
        lengths = np.maximum(sides[0].lengths, sides[1].lengths)
        fit = np.flatnonzero(lengths <= job.clean.max_length)
        cleaner.dropped["overlong"] += len(lengths) - len(fit)
        longest = max(longest, int(lengths[fit].max(initial=0)))
        prepared.append([side.take(fit) for side in sides], lines[number * BLOCK + fit], hashes[number * BLOCK + fit])
    _require_pairs(cleaner)
    prepared.finish(languages, longest, valid)

    log.info(f"kept {len(prepared.lines):,} of {cleaner.read:,} pairs; dropped {_causes(cleaner)}")
    return {
        "read": cleaner.read,
        "kept": len(prepared.lines),
        "dropped": dict(cleaner.dropped),
        "valid": len(valid),
        "sides": [
            {
                "language": codec.language,
                "types": len(codec),
                "merges": codec.codes.count("\n") - 1,
                "tokens": len(prepared.train(side).ids),
            }
            for side, codec in enumerate(codecs)
        ],
    }


class _Spool:
    """The cleaned pairs between the two passes."""

    def __init__(self, folder: Path) -> None:
        self.words, self.lines, self.hashes = (folder / name for name in ("words", "lines", "hashes"))
        for file in (self.words, self.lines, self.hashes):
            file.write_bytes(b"")

    def read(self) -> Iterator[list[bytes]]:
        with self.words.open("rb") as file:
            yield from blocks(file, BLOCK)


def _clean(job: Prepare, cleaner: Cleaner, spool: _Spool, threads: int) -> list[Counter[str]]:
    """Spool the pairs that stay, and count each side's words."""
    screen = Screen(job.source, job.target, job.clean.max_length, job.clean.max_ratio)
    pairs = chain.from_iterable(dataset.pairs() for dataset in job.train)
    counts: list[Counter[str]] = [Counter(), Counter()]
    with spool.words.open("wb") as file:
        for block in parallel_map(screen, blocks(pairs, BLOCK), threads):
            first_line = cleaner.read + 1
            kept = cleaner.keep(block)
            words = [block.words[i] for i in kept]
            for side, count in enumerate(counts):
                count.update(" ".join(pair[side] for pair in words).split())
            file.write("".join(f"{source}\t{target}\n" for source, target in words).encode())
            append_array(spool.lines, kept + first_line)
            append_array(spool.hashes, block.hashes[kept])
    return counts


def _learn_codecs(languages: list[str], words: list[Counter[str]], subwords: Segmentation) -> list[Codec]:
    if subwords.codes == "joint":
        codes = [learn_codes(words[0] + words[1], subwords.merges)] * 2
    else:
        codes = [learn_codes(side, subwords.merges) for side in words]
    pieces = [count_pieces(*side) for side in zip(words, codes, strict=True)]
    if subwords.vocabulary == "joint":
        pieces = [pieces[0] + pieces[1]] * 2
    return [Codec(*side) for side in zip(languages, codes, map(vocabulary, pieces), strict=True)]


@dataclass(frozen=True)
class _Encode:
    """Turns spooled lines into ids. It runs in worker processes, each of which loads the codecs once."""

    folder: Path
    source: str
    target: str

    def __call__(self, lines: list[bytes]) -> list[Ragged]:
        pairs = [line.decode().split("\t") for line in lines]
        codecs = [_codec(self.folder.resolve(), language) for language in (self.source, self.target)]
        return [
            Ragged.of([codec.encode_words(pair[side].split()) for pair in pairs]) for side, codec in enumerate(codecs)
        ]


_codec = cache(Codec.load)


def _require_pairs(cleaner: Cleaner) -> None:
    if cleaner.dropped.total() == cleaner.read:
        raise SemaugError(f"data.train: cleaning removed all {cleaner.read:,} pairs: {_causes(cleaner)}")


def _causes(cleaner: Cleaner) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in cleaner.dropped.items())
