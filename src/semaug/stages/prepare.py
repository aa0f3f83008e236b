"""From tokenised shards to ids, in two passes: clean and count words, then apply the subwords learnt from them."""

import gc
import logging
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ints, Ragged
from semaug.errors import SemaugError
from semaug.experiment.corpora import Segmentation
from semaug.experiment.jobs import Prepare
from semaug.experiment.store import record
from semaug.stages.artefact import Results, Workspace
from semaug.stages.tokenize import read_shards
from semaug.text.cleaning import Cleaner, Hashes, Screened, hash_pairs
from semaug.text.codec import Codec, count_pieces, vocabulary
from semaug.text.parallel import parallel_map
from semaug.text.subwords import learn_codes

log = logging.getLogger(__name__)


def prepare(job: Prepare, space: Workspace) -> Results:
    for shard in job.shards:
        space.cost.add(record(shard))
    languages = [job.source, job.target]
    valid = [pair for dataset in job.valid for pair in dataset.pairs()]
    if not any(source.strip() and target.strip() for source, target in valid):
        raise SemaugError("data.valid has no pair with text on both sides")
    cleaner = Cleaner(hash_pairs(chain(valid, *(dataset.pairs() for dataset in job.test))))
    kept, words = _clean(job, cleaner, space.threads)
    _require_pairs(cleaner)

    gc.disable()  # learning makes millions of small objects and no cycles; collecting took a third of its time
    try:
        codecs = _learn_codecs(languages, words, job.subwords)
    finally:
        gc.enable()
    prepared, longest = Prepared(space.out), 0
    prepared.begin(codecs, valid)
    encode = partial(_encode, space.out.resolve())
    for sides, lines, hashes in parallel_map(encode, zip(read_shards(job.shards), kept, strict=True), space.threads):
        lengths = np.maximum(sides[0].lengths, sides[1].lengths)
        fit = np.flatnonzero(lengths <= job.clean.max_length)
        cleaner.dropped["overlong"] += len(lengths) - len(fit)
        longest = max(longest, int(lengths[fit].max(initial=0)))
        prepared.append([side.take(fit) for side in sides], lines[fit], hashes[fit])
    _require_pairs(cleaner)
    prepared.finish(longest)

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


Kept = tuple[int, Ints]  # a block's first line in the corpus, and the positions in the block that stay


def _clean(job: Prepare, cleaner: Cleaner, threads: int) -> tuple[list[Kept], list[Counter[str]]]:
    kept: list[Kept] = [(cleaner.read + 1, cleaner.keep(block).astype(np.int16)) for block in read_shards(job.shards)]
    words: list[Counter[str]] = [Counter(), Counter()]
    for counts in parallel_map(_count_words, zip(read_shards(job.shards), kept, strict=True), threads):
        for total, part in zip(words, counts, strict=True):
            total.update(part)
    return kept, words


def _count_words(work: tuple[Screened, Kept]) -> list[Counter[str]]:
    block, (_, positions) = work
    return [Counter(" ".join(side).split()) for side in block.sides(positions)]


def _learn_codecs(languages: list[str], words: list[Counter[str]], subwords: Segmentation) -> list[Codec]:
    if subwords.codes == "joint":
        codes = [learn_codes(words[0] + words[1], subwords.merges)] * 2
    else:
        codes = [learn_codes(side, subwords.merges) for side in words]
    pieces = [count_pieces(*side) for side in zip(words, codes, strict=True)]
    if subwords.vocabulary == "joint":
        pieces = [pieces[0] + pieces[1]] * 2
    return [Codec(*side) for side in zip(languages, codes, map(vocabulary, pieces), strict=True)]


def _encode(folder: Path, work: tuple[Screened, Kept]) -> tuple[list[Ragged], Ints, Hashes]:
    block, (first_line, positions) = work
    sides = [
        Ragged.of([codec.encode_words(line.split()) for line in side])
        for codec, side in zip(worker_codecs(folder), block.sides(positions), strict=True)
    ]
    return sides, positions.astype(np.int64) + first_line, block.hashes[positions]


def _require_pairs(cleaner: Cleaner) -> None:
    if cleaner.dropped.total() == cleaner.read:
        raise SemaugError(f"data.train: cleaning removed all {cleaner.read:,} pairs: {_causes(cleaner)}")


def _causes(cleaner: Cleaner) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in cleaner.dropped.items())
