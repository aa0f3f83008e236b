"""The paper's tables of systems. Each appears when the experiment has the systems that it compares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from semaug.evaluation.significance import Difference
from semaug.reporting.entries import Entry, Spread, TestSet, difference, overlap
from semaug.settings.objective import WEIGHTS


class Line(NamedTuple):
    entry: Entry
    about: dict[str, Any]  # what sets it apart, by column
    cells: list[tuple[Spread, Difference | None]]  # for each of the table's sets
    rival: Entry


class Comparison(NamedTuple):
    file: str
    title: str
    metric: str
    sets: list[TestSet]
    lines: list[Line]

    @property
    def rivals(self) -> list[str]:
        return list(dict.fromkeys(line.rival.name for line in self.lines))

    @property
    def signatures(self) -> dict[str, list[str]]:
        """The metric's, each with the sets that have it."""
        found: dict[str, dict[str, None]] = {}
        for test in self.sets:
            for line in self.lines:
                for seed in line.entry.results(test):
                    found.setdefault(seed[f"{self.metric}_signature"], {})[test or "Validation"] = None
        return {signature: list(sets) for signature, sets in found.items()}

    @property
    def search(self) -> str:
        return searches(line.entry for line in self.lines)

    @property
    def warnings(self) -> list[str]:
        entries = [line.entry for line in self.lines]
        return [warning for test in self.sets if (warning := overlap(entries, test).warning)]


def searches(entries: Iterable[Entry]) -> str:
    """How their scored translations were found."""
    beams = sorted({entry.first.search.beam for entry in entries})
    return " or ".join(f"a beam of {beam}" if beam > 1 else "greedy search" for beam in beams)


def comparisons(entries: Sequence[Entry], base: Entry, back_translation: Entry | None, metric: str) -> list[Comparison]:
    every: list[TestSet] = [None, *entries[0].first.evaluated]

    def table(
        file: str, title: str, sets: list[TestSet], pairs: Pairs, about: Callable[[Entry], dict[str, Any]]
    ) -> Comparison:
        lines = [
            Line(
                entry,
                about(entry),
                [
                    (entry.score(test, metric), None if entry is rival else difference(entry, rival, test, metric))
                    for test in sets
                ],
                rival,
            )
            for entry, rival in pairs
        ]
        return Comparison(file, title, metric, sets, lines)

    with_mono = any(entry.first.real_share is not None for entry in entries)
    tables = [
        table("systems", "Systems", every, ((entry, base) for entry in entries), _sources),
        table("samples", "The number of synthetic sources", [None], _varied(entries, "samples"), _sources),
        table("ablation", "The terms of the loss", [None], _varied(entries, "weights"), _weights),
        table(
            "methods",
            "How the sources are written",
            [None],
            _varied(entries, "method"),
            lambda entry: {"method": entry.method and entry.method.name} | _sources(entry),
        ),
        table(
            "mono",
            "Monolingual data",
            every,
            ((entry, back_translation or base) for entry in entries if with_mono),
            lambda entry: {"real_share": entry.first.real_share},
        ),
    ]
    return [table for table in tables if table.lines]


Pairs = Iterator[tuple[Entry, Entry]]  # each entry with its rival


def _varied(entries: Sequence[Entry], trait: str) -> Pairs:
    """The entries that differ from another in this trait alone, each against the first of its family."""
    families: dict[str, dict[str, Entry]] = {}
    for entry in entries:
        traits = _traits(entry)
        value = traits.pop(trait)
        families.setdefault(repr(traits), {}).setdefault(repr(value), entry)
    for family in families.values():
        if len(members := list(family.values())) > 1:
            yield from ((entry, members[0]) for entry in members)


def _traits(entry: Entry) -> dict[str, Any]:
    method = entry.method
    return {
        "samples": method and method.samples,
        "method": method and (method.name, method.hbar),
        "weights": _weights(entry),
        "rest": entry.first.family,
    }


def _sources(entry: Entry) -> dict[str, Any]:
    return {"hbar": entry.method and entry.method.hbar, "samples": entry.method and entry.method.samples}


def _weights(entry: Entry) -> dict[str, Any]:
    return {key: getattr(entry.first.objective, key) for key in WEIGHTS}
