"""The paper's tables of systems. Each appears when the experiment has the systems that it compares."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from semaug.evaluation.significance import Difference
from semaug.reporting.entries import Row, Spread, TestSet, difference, overlap
from semaug.settings.systems import WEIGHTS


class Line(NamedTuple):
    row: Row
    about: dict[str, Any]  # what sets it apart, by column
    cells: list[tuple[Spread, Difference | None]]  # for each of the table's sets
    rival: Row


class Comparison(NamedTuple):
    file: str
    title: str
    metric: str
    sets: list[TestSet]
    lines: list[Line]

    @property
    def warnings(self) -> list[str]:
        rows = [line.row for line in self.lines]
        return [warning for test in self.sets if (warning := overlap(rows, test).warning)]


def comparisons(rows: Sequence[Row], base: Row, metric: str) -> list[Comparison]:
    every: list[TestSet] = [None, *rows[0].runs[0].evaluated]

    def table(
        file: str, title: str, sets: list[TestSet], pairs: Pairs, about: Callable[[Row], dict[str, Any]]
    ) -> Comparison:
        lines = [
            Line(
                row,
                about(row),
                [
                    (row.score(test, metric), None if row is rival else difference(row, rival, test, metric))
                    for test in sets
                ],
                rival,
            )
            for row, rival in pairs
        ]
        return Comparison(file, title, metric, sets, lines)

    with_mono = [row for row in rows if row.settings.get("mono")]
    plain_bt = [
        row for row in with_mono if row.settings["objective"]["base"] == "bt" and not row.settings["objective"]["tag"]
    ]
    tables = [
        table("systems", "Systems", every, ((row, base) for row in rows), _sources),
        table("samples", "The number of synthetic sources", [None], _varied(rows, "samples"), _sources),
        table("ablation", "The terms of the loss", [None], _varied(rows, "weights"), _weights),
        table(
            "methods",
            "How the sources are written",
            [None],
            _varied(rows, "method"),
            lambda row: {"method": row.sources and row.sources.method} | _sources(row),
        ),
        table(
            "mono",
            "Monolingual data",
            every,
            ((row, (plain_bt or [base])[0]) for row in rows if with_mono),
            _real_share,
        ),
    ]
    return [table for table in tables if table.lines]


Pairs = Iterator[tuple[Row, Row]]  # each row with its rival


def _varied(rows: Sequence[Row], trait: str) -> Pairs:
    """The rows that differ from another in this trait alone, each against the first of its family."""
    families: dict[str, dict[str, Row]] = {}
    for row in rows:
        traits = _traits(row)
        value = traits.pop(trait)
        families.setdefault(repr(traits), {}).setdefault(repr(value), row)
    for family in families.values():
        if len(members := list(family.values())) > 1:
            yield from ((row, members[0]) for row in members)


def _traits(row: Row) -> dict[str, Any]:
    sources = row.sources
    return {
        "samples": sources and sources.samples,
        "method": sources and sources[:2],
        "weights": _weights(row),
        "rest": row.runs[0].family,
    }


def _sources(row: Row) -> dict[str, Any]:
    return {"hbar": row.sources and row.sources.hbar, "samples": row.sources and row.sources.samples}


def _weights(row: Row) -> dict[str, Any]:
    return {key: row.settings["objective"][key] for key in WEIGHTS}


def _real_share(row: Row) -> dict[str, Any]:
    return {"real_share": (row.settings.get("mono") or {}).get("real_share")}
