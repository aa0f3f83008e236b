"""Listing the training pairs that cleaning dropped, as they were read."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count

import numpy as np

from semaug.data.pairs import Selection
from semaug.data.prepared import Prepared
from semaug.jobs.filter import Cleaned, Listing
from semaug.jobs.workspace import Workspace
from semaug.stages.prepare import held_out
from semaug.stages.tokenize import BLOCK, fitted, screen
from semaug.store.records import results
from semaug.text import noise
from semaug.text.cleaning import Cleaner
from semaug.text.corpus import Pair
from semaug.text.dropped import TABLE, Dropped, write_table
from semaug.text.lines import blocks

log = logging.getLogger(__name__)

WORTH_TELLING = 0.02  # of the kept pairs; the rules take less than this of a clean corpus


def listing(job: Listing, space: Workspace) -> Cleaned:
    """Only the pairs that the prepared corpus lacks are tested again, to find their causes."""
    corpus, tests, before = Prepared(job.prepared), fitted(screen(job), job.train), results(job.prepared, Cleaned)
    cleaner, lines = Cleaner(held_out(job), job.clean.causes), corpus.lines
    aligned = Selection(job.aligned).indices if job.aligned else None
    sample, stride = list[Pair](), -(-before.read // noise.SAMPLE)

    def dropped() -> Iterator[Dropped]:
        for first, pairs in zip(count(1, BLOCK), blocks(chain.from_iterable(d.pairs() for d in job.train), BLOCK)):
            start, stop = lines.searchsorted([first, first + len(pairs)])
            prepared = lines[start:stop] - first
            kept = prepared if aligned is None else lines[aligned[slice(*aligned.searchsorted([start, stop]))]] - first
            sample.extend(pairs[i] for i in kept[(kept + first) % stride == 0])
            # The kept pairs go through by their stored hashes, so that their duplicates are known.
            gone = np.setdiff1d(np.arange(len(pairs)), prepared)
            again, hashes = tests([pairs[i] for i in gone]), np.zeros((len(pairs), 2), np.uint64)
            hashes[prepared], hashes[gone] = corpus.hashes[start:stop], again.hashes
            verdicts = dict(zip(gone.tolist(), again.lines, strict=True))
            causes = cleaner.causes(
                again._replace(lines=[verdicts.get(i, b"") for i in range(len(pairs))], hashes=hashes)
            )
            for i in np.setdiff1d(np.arange(len(pairs)), kept).tolist():
                yield Dropped(first + i, (causes[i] or "overlong") if i in verdicts else "misaligned", *pairs[i])

    examples = write_table(space.out / TABLE, dropped())
    after = results(job.aligned, Cleaned) if job.aligned else before
    suspected = _suspected(job, sample)
    if sum(suspected.values()) >= WORTH_TELLING:
        log.warning(
            f"about {sum(suspected.values()):.0%} of the kept pairs look like noise. "
            f"To drop them, set clean: {{{', '.join(f'{cause}: true' for cause in suspected)}}}."
        )
    else:
        suspected = {}
    changes = {"dropped": before.dropped | after.dropped, "examples": examples.shown, "suspected": suspected}
    return after.model_copy(update={"read": before.read, **changes})


def _suspected(job: Listing, sample: list[Pair]) -> dict[str, float]:
    """The share of a sample that each rule that is off would drop."""
    off = tuple(cause for cause in (*noise.CAUSES, "untranslated", "wrong_script") if cause not in job.clean.causes)
    tests = noise.Noise.fitted(off, (job.source, job.target), sample, len(sample), job.conventions.tokenized)
    found = Counter(replace(screen(job), causes=off, noise=tests)(sample).causes)
    return {cause: found[cause] / len(sample) for cause in off if found[cause]}
