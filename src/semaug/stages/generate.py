"""Joining shards into the synthetic corpus."""

import gzip
import shutil
from collections import Counter
from itertools import compress as where
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semaug.data.ragged import Ints, Ragged, map_array
from semaug.data.synthetic import FACTS, TABLE, TABLE_HEADER, compress
from semaug.jobs.generate import Merge
from semaug.jobs.workspace import Results, Workspace
from semaug.settings.section import Rank
from semaug.store.records import record
from semaug.text.lines import blocks

BLOCK = 1 << 16  # targets, or lines


def merge_shards(job: Merge, space: Workspace) -> Results:
    corpus, samples = space.out / "corpus", job.sampling.samples
    corpus.mkdir()
    (corpus / TABLE).write_bytes(compress(TABLE_HEADER.encode()))
    counts: Counter[str] = Counter()
    for shard in job.shards:
        made = record(shard)
        space.cost.hardware, space.cost.threads = made["hardware"], made["threads"]
        facts = map_array(shard / "facts", FACTS).reshape(-1, made["settings"]["sampling"]["samples"])
        share = (samples + bool(job.rank)) / facts.shape[1]
        space.cost.add({unit: made[unit] * share for unit in ("seconds", "gpu_seconds")})
        taken = facts[:, :samples]
        counts.update({"samples": taken.size} | {name: int(taken[name].sum()) for name in ("steps", "drawn", "copies")})
        for file in shard.glob("*.gz"):
            _append_text(file, corpus / file.name, samples, facts.shape[1])
        if job.prepared:
            _append_ids(job, Ragged.open(shard / "sources"), facts, space.out)
    return {**counts, "hbar": made["results"]["hbar"]}


def most_probable_first(facts: NDArray[np.void], rank: Rank) -> Ints:
    """For each target, the numbers of its samples with the best one first. A sum favours short samples."""
    scores = facts["log_probability"] / (facts["steps"].clip(min=1) if rank == "mean" else 1)
    return np.argsort(-scores, axis=1, kind="stable")


def _append_text(part: Path, whole: Path, taken: int, drawn: int) -> None:
    """Of each `drawn` lines, the first `taken`."""
    with whole.open("ab") as file, part.open("rb") as packed:
        if taken == drawn:
            shutil.copyfileobj(packed, file)
        else:
            for lines in blocks(where(gzip.GzipFile(fileobj=packed), cycle(i < taken for i in range(drawn))), BLOCK):
                file.write(compress(b"".join(lines)))


def _append_ids(job: Merge, sources: Ragged, facts: NDArray[np.void], folder: Path) -> None:
    drawn, samples = facts.shape[1], job.sampling.samples
    for start in range(0, len(facts), BLOCK):
        block = facts[start : start + BLOCK]
        firsts = drawn * np.arange(start, start + len(block))[:, None]
        if job.rank:
            order = firsts + most_probable_first(block[:, : samples + 1], job.rank)
            sources.take(order[:, 0]).append_to(folder / "best")
        sources.take((order[:, 1:] if job.rank else firsts + np.arange(samples)).ravel()).append_to(folder / "sources")
