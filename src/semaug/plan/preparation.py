"""The part of a plan that reads the corpora and turns the parallel ones into ids."""

from dataclasses import replace
from pathlib import Path

from semaug.errors import SemaugError
from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Job
from semaug.jobs.filter import Listing
from semaug.jobs.prepare import Prepare, Tokenize, WholeReading
from semaug.plan.builder import Builder
from semaug.plan.downloads import Text, localised
from semaug.plan.needs import Estimates
from semaug.settings.corpora import Cleaning, Location, Segmentation
from semaug.text.conventions import Conventions
from semaug.text.corpus import Monolingual
from semaug.text.languages import UNNAMED, Language, as_recorded, language
from semaug.text.rules import implied_rules, rules_of
from semaug.text.subwords import parse_codes

PAIRS_TO_TOKENIZE = 5_000_000  # in one shard


def monolingual(builder: Builder, key: str) -> list[Dataset]:
    """The files of `data.mono` or `data.source_mono`. Each line is the target of a pair with a blank source."""
    code = builder.config.target if key == "mono" else builder.config.source
    return [dataset_of(builder, f"data.{key}", Monolingual(path, code)) for path in getattr(builder.config.data, key)]


def dataset_of(builder: Builder, key: str, corpus: Text) -> Dataset:
    try:
        here, downloads = localised(corpus, builder.add)
        return Dataset.downloaded(here, downloads) if downloads else Dataset.scan(here)
    except SemaugError as error:
        raise SemaugError(f"{key}: {error}") from None


def _needs_rules_in_key(language: Language, conventions: Conventions, clean: Cleaning) -> bool:
    """Whether work that was stored under this code with no rules in its key has treated the language otherwise."""
    implied, rules = implied_rules(language.code), rules_of(language)
    if not language.spaced and (rules != implied or not (language.chinese or conventions.tokenized)):
        return True  # its lengths are compared by characters, and so is the BLEU by which training stops
    other_script = language.region and language.alphabets != as_recorded(language.subtag).alphabets
    if clean.wrong_script and (other_script or language.subtag == UNNAMED):
        return True
    return conventions.tells_apart(rules, implied)


class Preparation:
    """The corpora of a config and the `prepared` artefact.

    `codecs` is an artefact whose model's subwords are used instead of learning any.
    """

    def __init__(self, builder: Builder, codecs: Path | None = None) -> None:
        self._builder, self._config, data = builder, builder.config, builder.config.data
        self.train = [self.scan("train", place) for place in data.train]
        self.valid = [self.scan("valid", place) for place in data.valid]
        held_out = {name: self.scan(f"test.{name}", place) for name, place in data.test.items()}
        self.tests = held_out | {name: self.scan(f"extra_test.{name}", at) for name, at in data.extra_test.items()}
        self.pairs = sum(dataset.size for dataset in self.train)
        self.held_out = sorted(held_out.values(), key=lambda dataset: dataset.digest)
        self.prepared = self._prepare(codecs)

    def scan(self, key: str, place: Location) -> Dataset:
        return dataset_of(self._builder, f"data.{key}", place.corpus(self._config.source, self._config.target))

    def listing(self, aligned: Path | None) -> Path:
        """The table of the pairs that preparing dropped, and then the filter `aligned`."""
        job = self._builder.jobs[self.prepared]
        fields = {name: getattr(job, name) for name in WholeReading.model_fields.keys() - Job.model_fields.keys()}
        fields["conventions"] = self._first
        needs = Estimates(self.train).text(0.25)
        return self._builder.add(Listing, job.label, needs, prepared=self.prepared, aligned=aligned, **fields)

    def _prepare(self, codecs: Path | None) -> Path:
        config, builder, subwords = self._config, self._builder, self._config.subwords
        label, conventions = f"{config.source}-{config.target}", config.data.conventions
        clean = config.clean.rules
        fields = {"source": config.source, "target": config.target, "train": self.train, "clean": clean}
        count = config.shards.count("prepare", self.pairs, PAIRS_TO_TOKENIZE)
        # These codecs split whole lines themselves, so the shards leave the words alone.
        self._first = first = (
            replace(conventions, tokenized=True) if codecs or subwords.method == "sentencepiece" else conventions
        )
        languages = language(config.source), language(config.target)
        if any(_needs_rules_in_key(one, first, clean) for one in languages):
            # A given model may have been trained by the implied rules, so the shards have to ask it.
            fields |= {"rules": tuple(map(rules_of, languages)), "codecs": codecs}
        shards = builder.scatter(
            Tokenize, label, Estimates(self.train).text(1 / count), count, conventions=first, **fields
        )
        reuse = [] if codecs else list(map(self._codes, subwords.reuse))
        if codecs or reuse:  # nothing is learnt, so how it would be is in no key
            subwords = Segmentation(merges=0, codes="joint", vocabulary="joint" if codecs else subwords.vocabulary)
        fields |= {"valid": self.valid, "test": self.held_out, "subwords": subwords, "reuse": reuse, "codecs": codecs}
        return builder.add(
            Prepare,
            label,
            Estimates(self.train).subwords(config.subwords.merges),
            shards=shards,
            conventions=conventions,
            **fields,
        )

    def _codes(self, path: str) -> Dataset:
        codes = dataset_of(self._builder, "subwords.reuse", Monolingual(path))
        if not codes.downloads:  # a fault shows now, and not after tokenising
            parse_codes((line for _, line in codes.pairs()), path)
        return codes
