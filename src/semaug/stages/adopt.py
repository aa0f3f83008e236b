"""Taking in the synthetic pairs of another tool."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from semaug.data.pairs import Pairs
from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ragged, append_array, map_array
from semaug.jobs.generate import Adopt
from semaug.jobs.workspace import Results, Workspace
from semaug.stages.prepare import REMEDIES
from semaug.stages.tokenize import check_sides, fitted
from semaug.text.cleaning import Cleaner, Screen, Screened
from semaug.text.corpus import Pair
from semaug.text.dropped import Dropped, Examples
from semaug.text.lines import blocks
from semaug.text.parallel import parallel_map

log = logging.getLogger(__name__)

BLOCK = 5_000  # pairs


def adopt(job: Adopt, space: Workspace) -> Results:
    """They are cleaned as real pairs are, but for repeats, which sampling means. Pairs of one target form a group."""
    prepared, clean, unsorted = Prepared(job.prepared), job.clean, space.out / "unsorted"
    causes = tuple(cause for cause in clean.causes if cause != "duplicate")
    segments = chain.from_iterable(dataset.segments() for dataset in job.held_out)
    cleaner = Cleaner(prepared.hash_pairs((line, one) for line, known in segments for one in known or [""]), causes)
    conventions, rules = replace(prepared.conventions, tokenized=True), [prepared.codec(side).rules for side in (0, 1)]
    screen = Screen(
        prepared.languages[0], prepared.languages[1], clean.limit, clean.max_ratio, causes, conventions, rules
    )
    check_sides("data.synthetic", job.corpora, prepared.languages, clean.max_dropped)
    screen, examples = fitted(screen, job.corpora), Examples()
    pairs = chain.from_iterable(dataset.pairs() for dataset in job.corpora)
    unsorted.mkdir()
    for block, screened, sides in parallel_map(
        partial(_encode, job.prepared.resolve(), screen), blocks(pairs, BLOCK), space.threads
    ):
        first, found = cleaner.read + 1, cleaner.causes(screened)
        kept = np.flatnonzero([not cause for cause in found])
        examples.note(Dropped(first + i, cause, *block[i]) for i, cause in enumerate(found) if cause)
        for side, sentences in enumerate(sides):
            sentences.take(kept).append_to(unsorted / str(side))
        append_array(unsorted / "lines", kept.astype("<i8") + first)
        append_array(unsorted / "hashes", screened.hashes[kept])
    cleaner.check("data.synthetic", "pairs", clean.max_dropped, REMEDIES)

    hashes = map_array((unsorted / "hashes").rename(space.out / "hashes"), "<u8")[1::2]
    lines, adopted = map_array(unsorted / "lines", "<i8"), Pairs(space.out)
    sources, targets = (Ragged.open(unsorted / str(side)) for side in (0, 1))
    distinct, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    for members in np.array_split(np.argsort(groups, kind="stable"), len(groups) // BLOCK + 1):
        leaders = firsts[groups[members]]
        adopted.append(targets.take(members[members == leaders]), sources.take(members), lines[leaders])
    places = distinct.searchsorted(prepared.hashes[:, 1]).clip(max=len(distinct) - 1)
    matches = np.where(distinct[places] == prepared.hashes[:, 1], places, -1)
    adopted.finish(0, matches, int(sources.lengths.max()))
    shutil.rmtree(unsorted)
    log.info(f"kept {len(lines):,} of {cleaner.read:,} synthetic pairs; dropped {cleaner.summary}")
    return {"read": cleaner.read, "kept": len(lines), "dropped": dict(cleaner.dropped), "examples": examples.shown}


def _encode(prepared: Path, screen: Screen, pairs: list[Pair]) -> tuple[list[Pair], Screened, list[Ragged]]:
    screened, codecs = screen(pairs), worker_codecs(prepared)
    sides = [
        Ragged.of(
            [
                codec.encode(pair[side]) if line[:1] == b"\t" else []
                for pair, line in zip(pairs, screened.lines, strict=True)
            ]
        )
        for side, codec in enumerate(codecs)
    ]
    for i in np.flatnonzero(np.maximum(sides[0].lengths, sides[1].lengths) > screen.max_length):
        screened.lines[i] = b"overlong\n"
    return pairs, screened, sides
