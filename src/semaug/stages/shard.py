"""Translating one part of a text."""

import logging
import math

import numpy as np

from semaug.data.monolingual import Mono
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged, append_array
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

    def translate(number: int) -> Block:
        indices = np.arange(number * job.block, min((number + 1) * job.block, len(lines)))
        given: Sentences = Mono(job.mono).text(indices) if job.mono else ids.take(indices)
        written: Sentences
        if isinstance(method, Sample) and codecs == [model.source, model.target]:
            found = translator.generate_ids(ids.take(indices), lines[indices], method)
            written = found.ids
        else:  # a model from elsewhere has its own subwords, so it reads and writes text
            given = list(map(codecs[0].decode, given.tolist())) if isinstance(given, Ragged) else given
            found = translator.generate(given, method, int(indices[0]) + 1)
            written = [text for group in translator.texts(found) for text in group]
        real = prepared.train(1 - job.side).take(indices) if prepared and not job.mono else None
        facts = found.facts.ravel()
        log.info(f"{job.label}: block {mine.index(number) + 1:,} of {len(mine):,}")
        return Block(job.prepared and job.prepared.resolve(), job.side, written, given, real, lines[indices], facts)

    files = [space.out / name for name in corpus_files(model.target.language, model.source.language)]
    Ragged.of([]).append_to(space.out / "written")
    for path in (*files, space.out / "facts"):
        path.touch()
    # Text is made and compressed on other cores, so that a GPU does not wait for it.
    workers = space.threads - 1 if device.type == "cuda" and len(mine) >= WORTH_WORKERS else 0
    for block in pooled_map(write, map(translate, mine), workers):
        block.ids.append_to(space.out / "written")
        append_array(space.out / "facts", block.facts)
        for path, part in zip(files, block.files, strict=True):
            with path.open("ab") as file:
                file.write(part)
    return Sampled(method=method)
