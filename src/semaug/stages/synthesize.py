"""Sampling synthetic sources for the training targets, and measuring samples on validation data."""

import logging
import math
from collections import Counter
from operator import eq

import numpy as np

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.data.synthetic import Block, as_files, corpus_files
from semaug.evaluation.diversity import measure
from semaug.experiment.jobs import Measure, Shard
from semaug.experiment.settings import Search
from semaug.stages.artefact import Results, Workspace
from semaug.stages.runtime import open_model, set_up
from semaug.text.parallel import parallel_map

log = logging.getLogger(__name__)

EXAMPLES = 8


def sample_shard(job: Shard, space: Workspace) -> Results:
    """A shard is whole blocks, so the number of shards changes no batch and no sample."""
    device = set_up(job, space)
    prepared, translator, sampling = Prepared(job.prepared), open_model(job, job.reverse), job.sampling
    real, targets = prepared.train(0), prepared.train(1)
    blocks = math.ceil(len(targets) / sampling.block)
    mine = range(blocks * job.index // job.count, blocks * (job.index + 1) // job.count)
    counts = Counter(samples=0, steps=0, drawn=0, copies=0)

    def sample_block(number: int) -> Block:
        pairs = np.arange(number * sampling.block, min((number + 1) * sampling.block, len(targets)))
        sentences, lines = targets.take(pairs), prepared.lines[pairs]
        samples = [one for group in translator.sample_ids(sentences, lines, sampling) for one in group]
        ids, log_probabilities, steps, drawn, _ = zip(*samples, strict=True)
        copies = sum(map(eq, ids, real.take(pairs.repeat(sampling.samples)).tolist()))
        counts.update(samples=len(samples), steps=sum(steps), drawn=sum(drawn), copies=copies)
        log.info(f"{job.label}: block {mine.index(number) + 1:,} of {len(mine):,}")
        return Block(prepared.folder.resolve(), Ragged.of(ids), sentences, lines, log_probabilities)

    Ragged.of([]).append_to(space.out / "sources")
    for name in corpus_files(prepared):
        (space.out / name).touch()
    # Text is made and compressed on other cores, so that a GPU does not wait for it.
    writers = space.threads if device.type == "cuda" else 1
    for sources, parts in parallel_map(as_files, map(sample_block, mine), writers):
        sources.append_to(space.out / "sources")
        for name, part in zip(corpus_files(prepared), parts, strict=True):
            with (space.out / name).open("ab") as file:
                file.write(part)
    return dict(counts)


def measure_samples(job: Measure, space: Workspace) -> Results:
    set_up(job, space)
    prepared, translator, sampling = Prepared(job.prepared), open_model(job, job.reverse), job.sampling
    pairs = [pair for pair in zip(prepared.valid(0), prepared.valid(1), strict=True) if all(map(str.strip, pair))]
    real, targets = [source for source, _ in pairs], [target for _, target in pairs]
    if job.method == "beam":
        alpha = Search.defaults(translator.model.source.language)["length_penalty"]
        groups = translator.search_lines(targets, Search(beam=sampling.samples, length_penalty=alpha), sampling.samples)
    else:
        groups = translator.sample_lines(targets, sampling)
    samples = [[translator.text(one) for one in group] for group in groups]
    steps, drawn = (sum(getattr(one, name) for group in groups for one in group) for name in ("steps", "drawn"))
    shown = range(0, len(pairs), math.ceil(len(pairs) / EXAMPLES))
    return {
        **measure(samples, real, translator.model.target.language),
        "sampled_share": drawn / max(1, steps),
        "examples": [{"target": targets[i], "real": real[i], "samples": samples[i]} for i in shown],
    }
