"""A system over its seeds, and its difference from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from semaug.evaluation.significance import Lines, p_value
from semaug.experiment.jobs.results import Run
from semaug.experiment.store import record
from semaug.files import read_json

SIGNIFICANT = 0.05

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


class Difference(NamedTuple):
    gain: Spread  # each seed against the same seed
    p: float

    @property
    def unanimous(self) -> bool:
        return all(gain * self.gain.mean > 0 for gain in self.gain.values)

    @property
    def beyond_noise(self) -> bool:
        """The test knows only the noise of the choice of lines. That of training shows in the seeds."""
        return self.p < SIGNIFICANT and self.unanimous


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
        return [record(path)["results"] for path in self._artefacts(test)]

    def score(self, test: TestSet, metric: str) -> Spread:
        return Spread([results[metric] for results in self.results(test)])

    def statistics(self, test: TestSet, metric: str) -> list[Lines]:
        return [read_json(path / "statistics.json")[metric] for path in self._artefacts(test)]

    def _artefacts(self, test: TestSet) -> list[Path]:
        return [run.validated if test is None else run.evaluated[test] for run in self.runs]


@cache
def difference(row: Row, rival: Row, test: TestSet, metric: str) -> Difference:
    gains = zip(row.score(test, metric).values, rival.score(test, metric).values, strict=True)
    p = p_value(row.statistics(test, metric), rival.statistics(test, metric), metric)
    return Difference(Spread([ours - theirs for ours, theirs in gains]), p)
