"""Joining shards into a synthetic corpus."""

import gzip
import logging
import shutil
from collections import Counter
from itertools import compress as where
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semaug.data.monolingual import Mono
from semaug.data.pairs import Pairs
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged, map_array
from semaug.data.synthetic import COUNTS, FACTS, TABLE, TABLE_HEADER, compress
from semaug.jobs.generate import Generate, Generated, Generation, Sampled
from semaug.jobs.workspace import Workspace
from semaug.settings.section import Rank
from semaug.store.records import record, results
from semaug.text.lines import blocks
from semaug.text.tally import AMISS, told

log = logging.getLogger(__name__)

BLOCK = 1 << 16  # lines


def generate(job: Generate, space: Workspace) -> Generated:
    corpus, samples, pairs = space.out / "corpus", job.method.samples, Pairs(space.out)
    corpus.mkdir()
    (corpus / TABLE).write_bytes(compress(TABLE_HEADER.encode()))
    counts, tally = Counter[str](), Counter[str]()
    done, kept = 0, samples + bool(job.stand_in)
    for shard in job.shards:
        made, method = record(shard), results(shard, Sampled).method
        space.cost.hardware, space.cost.threads, share = made.hardware, made.threads, kept / method.samples
        space.cost.add(made.seconds * share, made.gpu_seconds * share)
        tally.update(results(shard, Sampled).tally)
        facts = map_array(shard / "facts", FACTS).reshape(-1, method.samples)
        taken = facts[:, :samples]
        counts.update({"samples": taken.size} | {name: int(taken[name].sum()) for name in ("steps", "drawn", "copies")})
        tally.update({name: int(taken[name].sum()) for name in AMISS.keys() & set(COUNTS)})
        for file in shard.glob("*.gz"):
            _append_text(file, corpus / file.name, samples, method.samples)
        for start in range(0, len(facts), BLOCK) if job.prepared else ():
            block = facts[start : start + BLOCK, :kept]
            numbers, (given, lines) = np.arange(start, start + len(block)), text_of(job)
            order = most_probable_first(block, job.stand_in) if job.stand_in else np.arange(kept)
            written = Ragged.open(shard / "written").take((method.samples * numbers[:, None] + order).ravel())
            pairs.append(given.take(done + numbers), written, lines[done + numbers].repeat(kept))
        done += len(facts)
    if job.prepared:
        pairs.finish(1 - job.side, np.arange(0 if job.mono else done))
    for line in told(tally):
        log.info(f"{job.label}: {line}")
    return Generated(
        method=method.model_copy(update={"samples": samples}), tally=dict(sorted((+tally).items())), **counts
    )


def text_of(job: Generation) -> tuple[Ragged, Ints]:
    """The ids of the text that is read, and its input lines."""
    if job.mono:
        return Mono(job.mono).ids, Mono(job.mono).lines
    assert job.prepared
    return Prepared(job.prepared).train(job.side), Prepared(job.prepared).lines


def most_probable_first(facts: NDArray[np.void], rank: Rank) -> Ints:
    """For each line, the numbers of its samples with the best one first. A sum favours short samples."""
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
