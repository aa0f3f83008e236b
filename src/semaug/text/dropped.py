"""What cleaning dropped: the table of it all, and a few examples of each cause."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from semaug.text.lines import INVISIBLE

TABLE = "dropped.tsv.gz"
SHOWN = 3  # examples of a cause
SHOWN_CHARACTERS = 300
FORMULA = ("=", "+", "-", "@")  # a spreadsheet would run a cell that begins so


class Dropped(NamedTuple):
    line: int  # of the input, from 1
    cause: str
    source: str
    target: str


class Examples:
    """The first few of each cause."""

    def __init__(self) -> None:
        self.shown: list[Dropped] = []
        self.counts = Counter[str]()

    def note(self, dropped: Iterable[Dropped]) -> None:
        for line, cause, source, target in dropped:
            self.counts[cause] += 1
            if self.counts[cause] <= SHOWN and cause != "empty":
                self.shown.append(Dropped(line, cause, source[:SHOWN_CHARACTERS], target[:SHOWN_CHARACTERS]))


def write_table(path: Path, dropped: Iterable[Dropped]) -> Examples:
    """One line for each, with quotes as spreadsheets and pandas read them."""
    examples = Examples()
    with io.TextIOWrapper(gzip.GzipFile(path, "wb", 4, mtime=0), encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(Dropped._fields)
        for one in dropped:
            examples.note([one])
            table.writerow([one.line, one.cause, _cell(one.source), _cell(one.target)])
    return examples


def _cell(text: str) -> str:
    """On one line, and with an apostrophe before what a spreadsheet would take for a formula."""
    text = " ".join(INVISIBLE.sub("", text).split())
    return f"'{text}" if text.startswith(FORMULA) else text
