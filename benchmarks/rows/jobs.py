"""Whole jobs of the workflow, against their inner loops."""

from collections.abc import Iterator

from benchmarks.corpora import multi30k, reverse_training
from benchmarks.options import Options
from benchmarks.processes import work
from benchmarks.table import Result, Target

MINUTE = 60


def training(options: Options) -> Iterator[Result]:
    """start-up, validation and checkpoints of tiny on Multi30k, as a share of a minute"""
    times = reverse_training(options)[1]
    # They take the same time however long the training, which need not last a minute on this machine.
    rest, note = times["wall"] - times["updating"], f"the whole job took {times['wall']:.1f} s"
    yield Result("A training job, all but its updates", rest, "s", "a minute", MINUTE, Target(most=0.15), note)


def shard(options: Options) -> Iterator[Result]:
    """a sample_shard job of that model with reading and writing, against its rate from ids to ids"""
    reverse_training(options)
    experiment = multi30k(options)
    task = {
        "folder": experiment.folder,
        "artefact": experiment.planned("shards", "mono"),
        "warm_up": options.size(8, 256),
    }
    times = work(options, "job_shard", task)
    whole, bare = (times["lines"] / times[name] for name in ("whole", "bare"))
    note = f"{times['lines']:,} lines; without the imports"
    yield Result("A `sample_shard` job", whole, "lines/s", "ids to ids", bare, Target(least=0.8), note)
