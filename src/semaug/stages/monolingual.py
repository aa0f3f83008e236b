"""Cleaning and encoding monolingual text."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from semaug.data.monolingual import Mono
from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ragged
from semaug.jobs.prepare import Monolingual
from semaug.jobs.workspace import Results, Workspace
from semaug.stages import prepare
from semaug.text.cleaning import MAX_CHARACTERS_A_WORD, Cleaner, Hashes, Screened, hash_pairs
from semaug.text.dropped import Dropped, Examples
from semaug.text.lines import blocks, normalise
from semaug.text.noise import OF_A_LINE, Noise
from semaug.text.parallel import parallel_map

log = logging.getLogger(__name__)

BLOCK = 5_000  # lines
CAUSES = ("empty", "overlong", "overlap", "duplicate")
REMEDIES = {cause: prepare.REMEDIES[cause] for cause in OF_A_LINE} | {
    "overlong": "Put one sentence on a line, or raise mono.max_length.",
    "overlap": "They are lines of data.valid or data.test.",
}


def monolingual(job: Monolingual, space: Workspace) -> Results:
    prepared = job.prepared and job.prepared.resolve()
    segments = (segment for dataset in job.held_out for segment in dataset.segments())
    references = (line for source, targets in segments for line in (targets if job.side else [source]))
    cleaner, mono = Cleaner(_hashes(_in_form(prepared, job.side, references)), CAUSES + job.noise), Mono(space.out)
    size, tokenized = (
        sum(text.counted() for text in job.texts),
        bool(prepared and Prepared(prepared).conventions.tokenized),
    )
    noise = Noise.fitted(job.noise, [job.language], ([line] for line in _lines(job)), size, tokenized)
    longest, examples = 0, Examples()
    for text, ids, screened in parallel_map(
        partial(_screen, prepared, job.side, job.max_length, noise), blocks(_lines(job), BLOCK), space.threads
    ):
        first, causes = cleaner.read + 1, cleaner.causes(screened)
        kept = np.flatnonzero([not cause for cause in causes])
        examples.note(Dropped(first + i, cause, "", text[i]) for i, cause in enumerate(causes) if cause)
        mono.append([text[i] for i in kept], ids.take(kept), kept.astype(np.int64) + first, screened.hashes[kept])
        longest = max(longest, int(ids.lengths[kept].max(initial=0)))
    cleaner.check("data.mono" if job.side else "data.source_mono", "lines", job.max_dropped, REMEDIES)
    log.info(f"kept {len(mono.lines):,} of {cleaner.read:,} monolingual lines; dropped {cleaner.summary}")
    counts = {"read": cleaner.read, "kept": len(mono.lines), "dropped": dict(cleaner.dropped)}
    return counts | {"longest": longest, "examples": examples.shown}


def _lines(job: Monolingual) -> Iterator[str]:
    return (line for _, line in chain.from_iterable(dataset.pairs() for dataset in job.texts))


def _screen(
    prepared: Path | None, side: int, max_length: int, noise: Noise, lines: list[str]
) -> tuple[list[str], Ragged, Screened]:
    """Without a prepared corpus there are no subwords, and words are counted."""
    text, most = _in_form(prepared, side, lines), max_length * MAX_CHARACTERS_A_WORD
    ids = [worker_codecs(prepared)[side].encode(line) if prepared and len(line) <= most else [] for line in text]
    causes = [
        b"overlong" if len(line) > most or len(row or line.split()) > max_length else b"" if line else b"empty"
        for line, row in zip(text, ids, strict=True)
    ]
    causes = [
        cause or (noise.in_form([line]) or noise.in_content([line])).encode()
        for cause, line in zip(causes, lines, strict=True)
    ]
    return text, Ragged.of(ids), Screened(causes, _hashes(text))


def _in_form(prepared: Path | None, side: int, lines: Iterable[str]) -> list[str]:
    """As the model sees them, which may be in lower case."""
    return list(map(normalise, map(worker_codecs(prepared)[side].reference, lines) if prepared else lines))


def _hashes(lines: list[str]) -> Hashes:
    return hash_pairs((line, "") for line in lines)[:, [0, 0]]
