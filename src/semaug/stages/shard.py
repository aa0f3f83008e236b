"""Writing synthetic sources for one part of the targets."""

import logging
import math
from collections.abc import Callable

import numpy as np

from semaug.data.monolingual import Mono
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged, append_array
from semaug.data.synthetic import Block, Sentences, corpus_files, write
from semaug.decoding.hypothesis import Hypothesis
from semaug.decoding.translator import Translator
from semaug.evaluation.threshold import choose_hbar
from semaug.jobs.generate import Shard
from semaug.jobs.workspace import Results, Workspace
from semaug.settings.decoding import Sampling, Search
from semaug.stages.runtime import open_reverse, set_up
from semaug.store.records import record
from semaug.text.parallel import parallel_map

log = logging.getLogger(__name__)


def sample_shard(job: Shard, space: Workspace) -> Results:
    """A shard is whole blocks, so the number of shards changes no batch and no sample."""
    device, translator, sampling = set_up(job, space), open_reverse(job, job.reverse), job.sampling
    if job.sweep:
        sampling = sampling.model_copy(update={"hbar": choose_hbar(list(map(record, job.sweep)))})
    size, sample = _sampler(job, translator, sampling)
    blocks = math.ceil(size / sampling.block)
    mine = range(blocks * job.index // job.count, blocks * (job.index + 1) // job.count)

    def sample_block(number: int) -> Block:
        block = sample(np.arange(number * sampling.block, min((number + 1) * sampling.block, size)))
        log.info(f"{job.label}: block {mine.index(number) + 1:,} of {len(mine):,}")
        return block

    files = [
        space.out / name for name in corpus_files(translator.model.target.language, translator.model.source.language)
    ]
    Ragged.of([]).append_to(space.out / "sources")
    for path in (*files, space.out / "facts"):
        path.touch()
    # Text is made and compressed on other cores, so that a GPU does not wait for it.
    for written in parallel_map(write, map(sample_block, mine), space.threads if device.type == "cuda" else 1):
        written.sources.append_to(space.out / "sources")
        append_array(space.out / "facts", written.facts)
        for path, part in zip(files, written.files, strict=True):
            with path.open("ab") as file:
                file.write(part)
    return {"hbar": str(sampling.hbar)}  # JSON has no infinity


def write_sources(
    translator: Translator, targets: list[str], sampling: Sampling, beam: int | None, first_line: int = 1
) -> list[list[Hypothesis]]:
    """N samples of each target, or the N best hypotheses of a `beam`."""
    if beam is None:
        return translator.sample_lines(targets, sampling, first_line)
    search = Search(beam=beam, length_penalty=Search.defaults(translator.model.source.language)["length_penalty"])
    return translator.search_lines(targets, search, sampling.samples)


def _sampler(job: Shard, translator: Translator, sampling: Sampling) -> tuple[int, Callable[[Ints], Block]]:
    """How many targets there are, and the function that writes sources for some."""
    prepared, mono = job.prepared and Prepared(job.prepared), job.mono and Mono(job.mono)
    corpus = mono or prepared
    assert corpus
    ids, lines = corpus.ids if isinstance(corpus, Mono) else corpus.train(1), corpus.lines
    codecs = [prepared.codec(0), prepared.codec(1)] if prepared else []
    # A reverse model from elsewhere has its own subwords, so it reads and writes text.
    by_ids = job.beam is None and codecs == [translator.model.target, translator.model.source]

    def sample(indices: Ints) -> Block:
        targets: Sentences = mono.text(indices) if mono else ids.take(indices)
        sources: Sentences
        if by_ids:
            samples = [
                one for group in translator.sample_ids(ids.take(indices), lines[indices], sampling) for one in group
            ]
            sources = Ragged.of([one.ids for one in samples])
        else:
            targets = list(map(codecs[1].decode, targets.tolist())) if isinstance(targets, Ragged) else targets
            groups = write_sources(translator, targets, sampling, job.beam, int(indices[0]) + 1)
            samples = [one for group in groups for one in group]
            sources = list(map(translator.text, samples))
        real = prepared.train(0).take(indices) if prepared and not mono else None
        facts = [(one.log_probability, one.steps, one.drawn) for one in samples]
        return Block(job.prepared and job.prepared.resolve(), sources, targets, real, lines[indices], facts)

    return len(lines), sample
