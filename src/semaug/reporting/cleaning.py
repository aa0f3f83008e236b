"""The report's section on the data: what cleaning and the filters dropped, with examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from semaug.jobs.filter import Cleaned
from semaug.reporting.rendering import render
from semaug.store.records import record, results
from semaug.text.cleaning import MEANINGS


class Text(NamedTuple):
    """A corpus, with what was dropped of it."""

    title: str
    unit: str
    cleaned: Cleaned
    table: str = ""  # in the view


def texts(tables: Mapping[str, Path], mono: Sequence[Path], adopted: Sequence[Path]) -> list[Text]:
    """The training pairs come first. `tables` are those of `plan.cleaning`."""
    (first, listed), *filters = tables.items()
    return [
        Text("Training pairs", "Pairs", results(listed, Cleaned), first),
        *(Text(f"Monolingual text in {_label(path)}", "Lines", results(path, Cleaned)) for path in mono),
        *(Text("data.synthetic", "Pairs", results(path, Cleaned)) for path in adopted),
        *(Text(f"The filter {_label(path)}", "Pairs", results(path, Cleaned), name) for name, path in filters),
    ]


def section(prepared: Path, found: Sequence[Text]) -> str:
    """As HTML, in which users' text is escaped."""
    made = record(prepared)
    clean = made.settings["clean"]
    meanings = MEANINGS | {"lopsided": f"one side is over {clean['max_ratio']:g} times as long as the other"}
    return render("cleaning.html", texts=found, corpus=made.results, meanings=meanings)


def _label(artefact: Path) -> str:
    return str(record(artefact).settings["label"])
