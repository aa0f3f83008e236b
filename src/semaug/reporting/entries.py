"""A system over its seeds, and its difference from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from semaug.evaluation.significance import Bootstrap, Difference, bootstrap, compare
from semaug.files import read_json
from semaug.jobs.report import Run
from semaug.store.records import record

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


class Sources(NamedTuple):
    """How a synthetic corpus was written."""

    method: str
    hbar: float | None
    samples: int

    @staticmethod
    def of(made: dict[str, Any]) -> "Sources":
        """From the record of the corpus, or of a measurement."""
        settings = made["settings"]
        samples, hbar = (
            settings["sampling"]["samples"],
            float(made["results"].get("hbar", settings["sampling"]["hbar"])),
        )
        if settings.get("beam") or settings.get("method") == "beam":
            return Sources("beam search", None, samples)
        return Sources("controllable sampling" if hbar else "multinomial sampling", hbar, samples)


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    runs: list[Run]

    @staticmethod
    def all(runs: Sequence[Run]) -> list["Row"]:
        return [Row(name, [run for run in runs if run.row == name]) for name in dict.fromkeys(run.row for run in runs)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those of the first seed's fine-tuning."""
        return dict(record(self.runs[0].model)["settings"])

    @cached_property
    def sources(self) -> Sources | None:
        return Sources.of(record(corpus)) if (corpus := self.runs[0].synthetic) else None

    @property
    def search(self) -> dict[str, float]:
        return dict(record(self.runs[0].validated)["settings"]["search"])

    @property
    def parameters(self) -> int:
        return int(record(self.runs[0].model)["results"]["parameters"])

    @property
    def both_directions(self) -> bool:
        return bool(record(self.runs[0].start)["settings"].get("both"))

    @property
    def updates(self) -> int:
        """In the direction of translation, the starting point's included. A pretrained one counts for none."""
        before = fmean(record(run.start)["results"].get("updates", 0) for run in self.runs)
        return round(before / (1 + self.both_directions)) + int(self.settings["schedule"]["updates"])

    def cost(self, unit: str = "seconds") -> float:
        """Of one seed, with the reverse model and synthesis if it needs them."""
        return fmean(sum(record(path)[unit] for path in run.made_from) for run in self.runs)

    def results(self, test: TestSet) -> list[dict[str, Any]]:
        return [record(path)["results"] for path in self.artefacts(test)]

    def score(self, test: TestSet, metric: str) -> Spread:
        return Spread([results[metric] for results in self.results(test)])

    def artefacts(self, test: TestSet) -> list[Path]:
        return [run.validated if test is None else run.evaluated[test] for run in self.runs]


def overlap(rows: Sequence[Row], test: TestSet) -> Overlap:
    """That of the row which has seen most, since rows may differ in their training data."""
    most = max((row.results(test)[0] for row in rows), key=itemgetter("seen_share"))
    return Overlap(test, most["seen_in_training"], most.get("seen_in_validation", 0), most["seen_share"])


def difference(row: Row, rival: Row, test: TestSet, metric: str) -> Difference:
    """On a set that is not held out it has no p, since no gain there says anything of new text."""
    paired = all(ours.start == theirs.start for ours, theirs in zip(row.runs, rival.runs, strict=True))
    found = compare(_bootstraps(row, test, metric), _bootstraps(rival, test, metric), paired)
    return found if overlap([row, rival], test).held_out else found._replace(margin=None, p=None)


@cache
def _bootstraps(row: Row, test: TestSet, metric: str) -> list[Bootstrap]:
    return [bootstrap(read_json(path / "statistics.json")[metric], metric) for path in row.artefacts(test)]
