"""A system over its seeds, and its difference from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from semaug.evaluation.scores import Statistics
from semaug.evaluation.significance import Bootstrap, Difference, bootstrap, compare
from semaug.files import read_json
from semaug.jobs.generate import Generated
from semaug.jobs.report import Run
from semaug.jobs.train import Trained
from semaug.settings.decoding import Method
from semaug.settings.section import merit
from semaug.store.records import record, results

TOLERATED = 0.1  # the share of a set's lines that may have trained or chosen a model

TestSet = str | None  # None is the validation data


class Spread(NamedTuple):
    """One number for each seed."""

    values: list[float]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def sd(self) -> float | None:
        return stdev(self.values) if len(self.values) > 1 else None


class Overlap(NamedTuple):
    """The lines of a set that share a side with the data that trained a model, or with the data that chose it."""

    test: TestSet
    training: int
    validation: int
    share: float  # in either

    @property
    def held_out(self) -> bool:
        return self.share <= TOLERATED

    @property
    def warning(self) -> str | None:
        counts = {"a training pair": self.training, "the validation data, which chose the model": self.validation}
        found = [f"{count:,} of these lines share a side with {data}" for data, count in counts.items() if count]
        if not found:
            return None
        effect = "That flatters the scores" + ("" if self.held_out else ", so this set gets no verdict")
        return f"{self.test or 'Validation data'} is {self.share:.1%} seen text: {', and '.join(found)}. {effect}."


@dataclass(frozen=True, eq=False)
class Entry:
    """A line of the report's tables: one system, over its seeds."""

    name: str
    runs: list[Run]

    @staticmethod
    def all(runs: Sequence[Run]) -> list["Entry"]:
        return [
            Entry(name, [run for run in runs if run.entry == name]) for name in dict.fromkeys(run.entry for run in runs)
        ]

    @property
    def first(self) -> Run:
        return self.runs[0]

    @cached_property
    def method(self) -> Method | None:
        """How its synthetic sources were written."""
        return results(self.first.synthetic, Generated).method if self.first.synthetic else None

    @cached_property
    def trained(self) -> list[Trained]:
        return [results(run.model, Trained) for run in self.runs]

    @property
    def updates(self) -> int:
        """In the direction of translation, from scratch on."""
        return round(fmean(one.all_updates for one in self.trained))

    def cost(self, unit: str = "seconds") -> float:
        """Of one seed, with the reverse model and synthesis if it needs them."""
        return fmean(sum(getattr(record(path), unit) for path in run.made_from) for run in self.runs)

    def results(self, test: TestSet) -> list[dict[str, Any]]:
        """Of each seed, with the scores that were computed on request."""
        return [
            {key: value for path in _holders(run, test) for key, value in record(path).results.items()}
            for run in self.runs
        ]

    def statistics(self, test: TestSet) -> list[Statistics]:
        return [
            {name: lines for path in _holders(run, test) for name, lines in read_json(path / "statistics.json").items()}
            for run in self.runs
        ]

    def score(self, test: TestSet, metric: str) -> Spread:
        return Spread([results[metric] for results in self.results(test)])


def _holders(run: Run, test: TestSet) -> list[Path]:
    return list(dict.fromkeys(run.holder(test, metric) for metric in ("bleu", *run.scored)))


def leader(entries: Sequence[Entry], metric: str) -> Entry:
    return max(entries, key=lambda entry: merit(entry.score(None, metric).mean, metric))


def winner(entries: Sequence[Entry], metric: str) -> Run:
    """The best seed of the best entry, both by validation data."""
    runs = leader(entries, metric).runs
    return max(runs, key=lambda run: merit(record(run.holder(None, metric)).results[metric], metric))


def overlap(entries: Sequence[Entry], test: TestSet) -> Overlap:
    """That of the entry which has seen most, since entries may differ in their training data."""
    most = max((entry.results(test)[0] for entry in entries), key=itemgetter("seen_share"))
    return Overlap(test, most["seen_in_training"], most.get("seen_in_validation", 0), most["seen_share"])


def difference(entry: Entry, rival: Entry, test: TestSet, metric: str) -> Difference:
    paired = all(ours.start and ours.start == theirs.start for ours, theirs in zip(entry.runs, rival.runs, strict=True))
    found = compare(_bootstraps(entry, test, metric), _bootstraps(rival, test, metric), paired)
    return found if overlap([entry, rival], test).held_out else found.untested


@cache
def _bootstraps(entry: Entry, test: TestSet, metric: str) -> list[Bootstrap]:
    return [bootstrap(seed[metric], metric) for seed in entry.statistics(test)]
