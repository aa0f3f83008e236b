"""Sampling synthetic sources for the training targets, and measuring samples on validation data."""

import logging
import math
from collections import Counter
from contextlib import ExitStack

import numpy as np
from xopen import xopen

from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.evaluation.diversity import measure
from semaug.experiment.jobs import Measure, Shard
from semaug.experiment.settings import Search
from semaug.stages.artefact import Results, Workspace
from semaug.stages.merge import corpus_files
from semaug.stages.runtime import open_model, set_up

log = logging.getLogger(__name__)

EXAMPLES = 8


def sample_shard(job: Shard, space: Workspace) -> Results:
    """A shard is whole blocks, so the number of shards changes no batch and no sample."""
    set_up(job, space)
    prepared, translator, sampling = Prepared(job.prepared), open_model(job, job.reverse), job.sampling
    real, targets = prepared.train(0), prepared.train(1)
    blocks = math.ceil(len(targets) / sampling.block)
    mine = range(blocks * job.index // job.count, blocks * (job.index + 1) // job.count)
    counts = Counter(samples=0, steps=0, drawn=0, copies=0)
    Ragged.of([]).append_to(space.out / "sources")
    with ExitStack() as stack:
        source_file, target_file, table = (
            stack.enter_context(xopen(space.out / name, "wb", threads=0)) for name in corpus_files(prepared)
        )
        for done, block in enumerate(mine, 1):
            pairs = np.arange(block * sampling.block, min((block + 1) * sampling.block, len(targets)))
            sentences, lines = targets.take(pairs), prepared.lines[pairs]
            groups = translator.sample_ids(sentences, lines, sampling)
            samples = [one for group in groups for one in group]
            Ragged.of([one.ids for one in samples]).append_to(space.out / "sources")
            source_file.write("".join(f"{translator.text(one)}\n" for one in samples).encode())
            texts = map(translator.model.source.decode, sentences.tolist())
            target_file.write("".join(f"{text}\n" * sampling.samples for text in texts).encode())
            rows = (
                f"{line}\t{number}\t{one.log_probability:.4f}\n"
                for line, group in zip(lines.tolist(), groups, strict=True)
                for number, one in enumerate(group, 1)
            )
            table.write("".join(rows).encode())
            counts.update(
                samples=len(samples),
                steps=sum(one.steps for one in samples),
                drawn=sum(one.drawn for one in samples),
                copies=sum(
                    one.ids == ids
                    for ids, group in zip(real.take(pairs).tolist(), groups, strict=True)
                    for one in group
                ),
            )
            log.info(f"{job.label}: block {done:,} of {len(mine):,}")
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
