"""Translating one part of a text."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from semaug.data.monolingual import Mono, plain_lines_of
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged, append_array
from semaug.data.synthetic import Block, Sentences, corpus_files, write
from semaug.evaluation.threshold import choose_hbar
from semaug.jobs.generate import Measured, Sampled, Shard
from semaug.jobs.workspace import Workspace
from semaug.settings.decoding import Sample
from semaug.stages.generate import text_of
from semaug.stages.runtime import open_models, set_up
from semaug.store.records import results
from semaug.text.parallel import pooled_map

log = logging.getLogger(__name__)

WORTH_WORKERS = 4  # blocks


def shard(job: Shard, space: Workspace) -> Sampled:
    """A shard is whole blocks, so the number of shards changes no batch and no sample."""
    device, translator, method = set_up(job, space), open_models(job, job.teachers, job.side), job.method
    if job.sweep:
        method = method.model_copy(update={"hbar": choose_hbar([results(path, Measured) for path in job.sweep])})
    (ids, lines), model, prepared = text_of(job), translator.model, job.prepared and Prepared(job.prepared)
    codecs = [prepared.codec(job.side), prepared.codec(1 - job.side)] if prepared else []
    blocks = math.ceil(len(lines) / job.block)
    mine = range(blocks * job.index // job.count, blocks * (job.index + 1) // job.count)

    translator.as_is, tally, size = job.as_is, Counter[str](), method.samples
    own = isinstance(method, Sample) and codecs == [model.source, model.target]  # a model from elsewhere reads text
    # Other cores sort lines, and make and compress text, so that a GPU does not wait for that.
    workers = max(1, (space.threads - 1) // 2) if device.type == "cuda" and len(mine) >= WORTH_WORKERS else 0
    members = [np.arange(number * job.block, min((number + 1) * job.block, len(lines))) for number in mine]

    def plain_lines() -> Iterator[NDArray[np.bool_]]:
        """For each block, which lines can go to the model as their stored ids."""
        if not own or job.as_is or not job.mono:
            return (np.full(len(indices), own) for indices in members)
        limits = translator.handling.reader.typography.folded, translator.handling.longest
        return pooled_map(partial(plain_lines_of, job.mono.resolve(), *limits), members, workers)

    def translate(number: int, indices: Ints, plain: NDArray[np.bool_]) -> Block:
        given: Sentences = Mono(job.mono).text(indices) if job.mono else ids.take(indices)
        rest = np.flatnonzero(~plain)
        if isinstance(given, Ragged):
            texts = list(map(codecs[0].decode, given.take(rest).tolist()))
        else:
            texts = [given[i] for i in rest]
        retold = translator.write(texts, lines[indices[rest]] if own else indices[rest] + 1, method)
        found = translator.generate_ids(ids.take(indices[plain]), lines[indices[plain]], method)
        found = found.joined(plain.astype(int))  # with an empty place for each of the rest
        tally.update(retold.tally)
        found.facts[rest] = retold.facts
        places = (size * rest[:, None] + np.arange(size)).ravel().tolist()
        real = prepared.train(1 - job.side).take(indices) if prepared and not job.mono else None
        log.info(f"{job.label}: block {number + 1:,} of {len(mine):,}")
        by_place = dict(zip(places, chain.from_iterable(retold.texts), strict=True))
        folder = job.prepared and job.prepared.resolve()
        return Block(folder, job.side, found.ids, by_place, given, real, lines[indices], found.facts.ravel())

    files = [space.out / name for name in corpus_files(model.target.language, model.source.language)]
    Ragged.of([]).append_to(space.out / "written")
    for path in (*files, space.out / "facts"):
        path.touch()
    for block in pooled_map(write, map(translate, range(len(mine)), members, plain_lines()), workers):
        block.ids.append_to(space.out / "written")
        append_array(space.out / "facts", block.facts)
        for path, part in zip(files, block.files, strict=True):
            with path.open("ab") as file:
                file.write(part)
    return Sampled(method=method, tally=tally)
