"""From tokenised shards to ids, in two passes: clean and count words, then apply the subwords learnt from them."""

import logging
import math
from collections import Counter
from functools import partial
from itertools import chain, cycle
from pathlib import Path

import numpy as np

from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ints, Ragged
from semaug.errors import SemaugError
from semaug.jobs.prepare import Prepare, WholeReading
from semaug.jobs.workspace import Results, Workspace
from semaug.stages.codecs import Words, given_codecs, learn_codecs
from semaug.stages.tokenize import check_sides, read_shards, screen
from semaug.store.records import record
from semaug.text.cleaning import Cleaner, Hashes, Screened, hash_pairs
from semaug.text.codec import UNK
from semaug.text.parallel import parallel_map

log = logging.getLogger(__name__)

SENTENCEPIECE_PAIRS = 1_000_000  # it learns from about this many, since without spaces every line is a word

# What to look at, by the commonest cause of a great loss.
REMEDIES = {
    "empty": "One side is blank: see with `semaug corpus` whether the right columns are read.",
    "overlong": "Put one sentence on a line, or raise clean.max_length.",
    "lopsided": "See with `semaug corpus` whether the sides match and the languages are right, "
    "or raise clean.max_ratio.",
    "untranslated": "The two sides are the same. If that is meant, set clean: {untranslated: false}.",
    "wrong_script": "The sides may be swapped, or a language's code may need its script, as in sr-Latn.",
    "mojibake": "The file was once decoded with the wrong encoding. Export it again as UTF-8, or mend it with ftfy.",
    "markup": "Strip the markup first or, if it is to be translated, set clean: {markup: false}.",
    "swapped": "Exchange the sides of those pairs.",
    "wrong_language": "See with `semaug corpus` whether the languages are right. "
    "For a dialect that is taken for another language, set clean: {wrong_language: false}.",
    "numbers": "The sides may be out of step. If not, set clean: {numbers: false}.",
    "overlap": "They share a side with data.valid or data.test.",
}

Kept = tuple[int, Ints]  # a block's first line in the corpus, and the positions in the block that stay


def prepare(job: Prepare, space: Workspace) -> Results:
    for shard in job.shards:
        space.cost.add(record(shard).seconds, 0)
    valid = [(source, targets[0]) for dataset in job.valid for source, targets in dataset.segments() if targets]
    if not any(source.strip() and target.strip() for source, target in valid):
        raise SemaugError("data.valid has no pair with text on both sides")
    for key, corpora in {"data.valid": job.valid, "data.test": job.test}.items():
        check_sides(key, corpora, (job.source, job.target), job.clean.max_dropped)
    cleaner = Cleaner(held_out(job), job.clean.causes)
    kept: list[Kept] = [(cleaner.read + 1, cleaner.keep(block).astype(np.int16)) for block in read_shards(job.shards)]
    check = partial(cleaner.check, "data.train", "pairs", job.clean.max_dropped, REMEDIES)
    check()

    if job.codecs:
        codecs = given_codecs(job, job.codecs / "model")
    else:
        codecs = learn_codecs(job, _words(job, kept, space.threads))
    prepared, longest, unknown = Prepared(space.out), 0, 0
    valid = [(codecs[0].reference(source), codecs[1].reference(target)) for source, target in valid]
    prepared.begin(codecs, valid, [dataset.counted() for dataset in job.train], job.conventions)
    encode = partial(_encode, space.out.resolve(), bool(job.codecs))
    for sides, lines, hashes in parallel_map(encode, zip(read_shards(job.shards), kept, strict=True), space.threads):
        lengths = np.maximum(sides[0].lengths, sides[1].lengths)
        fit = np.flatnonzero(lengths <= job.clean.limit)
        cleaner.dropped["overlong"] += len(lengths) - len(fit)
        longest = max(longest, int(lengths[fit].max(initial=0)))
        sides = [side.take(fit) for side in sides]
        unknown += sum(int((side.ids == UNK).sum()) for side in sides)
        prepared.append(sides, lines[fit], hashes[fit])
    check()  # again, now that lengths in subwords are known
    prepared.finish(longest)

    log.info(f"kept {len(prepared.lines):,} of {cleaner.read:,} pairs; dropped {cleaner.summary}")
    if unknown:
        log.info(f"{unknown:,} subwords are not in the model's vocabulary, and are left out of synthetic text")
    return {
        "read": cleaner.read,
        "kept": len(prepared.lines),
        "dropped": dict(cleaner.dropped),
        "valid": len(valid),
        "sides": [
            {
                "language": codec.language,
                "types": len(codec),
                "merges": codec.merges,
                "tokens": len(prepared.train(side).ids),
            }
            for side, codec in enumerate(codecs)
        ],
    }


def held_out(job: WholeReading) -> Hashes:
    segments = chain.from_iterable(dataset.segments() for dataset in (*job.valid, *job.test))
    pairs = ((source, target) for source, targets in segments for target in targets or [""])
    return hash_pairs(job.conventions.pairs(pairs, *screen(job).rules))


def _words(job: Prepare, kept: list[Kept], threads: int) -> Words:
    sampled = job.subwords.method == "sentencepiece"
    stride = math.ceil(sum(len(positions) for _, positions in kept) / SENTENCEPIECE_PAIRS) if sampled else 1
    words: Words = [Counter(), Counter()]
    for counts in parallel_map(_count, zip(read_shards(job.shards), kept, cycle(range(stride))), threads):
        for total, part in zip(words, counts, strict=True):
            total.update(part)
    return words


def _count(work: tuple[Screened, Kept, int]) -> Words:
    """A block outside the sample still gives its characters, so that none is unknown."""
    block, (_, positions), outside = work
    texts = map(" ".join, block.sides(positions))
    return [Counter(set(text) - {" "} if outside else text.split()) for text in texts]


def _encode(folder: Path, whole_lines: bool, work: tuple[Screened, Kept]) -> tuple[list[Ragged], Ints, Hashes]:
    block, (first_line, positions) = work
    sides = [
        Ragged.of([codec.encode(line) if whole_lines else codec.encode_words(line.split()) for line in side])
        for codec, side in zip(worker_codecs(folder), block.sides(positions), strict=True)
    ]
    return sides, positions.astype(np.int64) + first_line, block.hashes[positions]
