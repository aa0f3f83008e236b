"""The part of a plan that reads the parallel corpora and turns them into ids."""

import math
from pathlib import Path

from semaug.errors import SemaugError
from semaug.experiment.builder import Builder
from semaug.experiment.datasets import Dataset
from semaug.experiment.jobs.text import Prepare, Tokenize
from semaug.experiment.needs import Estimates
from semaug.text.corpus import Corpus

PAIRS_TO_TOKENIZE = 5_000_000  # in one shard


class Preparation:
    """The corpora of a config, the `estimates` that follow from their size, and the `prepared` artefact."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._config, data = builder, builder.config, builder.config.data
        self.train = [self._scan("train", path) for path in data.train]
        self.valid = [self._scan("valid", path) for path in data.valid]
        held_out = {name: self._scan(f"test.{name}", path) for name, path in data.test.items()}
        self.tests = held_out | {name: self._scan(f"extra_test.{name}", path) for name, path in data.extra_test.items()}
        self.pairs = sum(dataset.size for dataset in self.train)
        self.estimates = Estimates(self._config, self.train)
        self.held_out = sorted(held_out.values(), key=lambda dataset: dataset.digest)
        self.prepared = self._prepare()

    def _scan(self, key: str, path: str) -> Dataset:
        try:
            return Dataset.scan(Corpus(path, self._config.source, self._config.target))
        except SemaugError as error:
            raise SemaugError(f"data.{key}: {error}") from None

    def _prepare(self) -> Path:
        config, builder = self._config, self._builder
        label = f"{config.source}-{config.target}"
        fields = {"source": config.source, "target": config.target, "train": self.train, "clean": config.clean}
        count = config.shards.prepare or math.ceil(self.pairs / PAIRS_TO_TOKENIZE)
        shards = builder.scatter(Tokenize, label, self.estimates.text(1 / count), count, **fields)
        fields |= {"valid": self.valid, "test": self.held_out, "subwords": config.subwords}
        return builder.add(Prepare, label, self.estimates.subwords(), shards=shards, **fields)
