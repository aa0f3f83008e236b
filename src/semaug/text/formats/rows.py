"""The cells of a TSV or CSV file. Python's csv.Sniffer is not used: it takes letters and spaces for delimiters."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from semaug.errors import SemaugError
from semaug.text.formats.headers import find_layout
from semaug.text.formats.sides import Sides
from semaug.text.lines import MAX_LINE_BYTES, File, read_lines

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

HEAD = 100  # rows from which a table's layout is told
TELLING_COMMAS = 5  # cells that must be quoted exactly if they have a comma, before that counts as Excel's doing
RARE = 10  # what is this many times rarer than its opposite is an exception, and does not describe the file
_CELL = re.compile('(?:^|\t)("(?:[^"]++|"")*+"|[^\t]*+)')  # as it was written, with any quotes


def read_rows(path: File, is_csv: bool, sides: Sides) -> Iterator[Row]:
    head = list(filter(str.strip, islice(read_lines(path), HEAD)))
    stated = re.fullmatch('sep=([^"])', head[0]) if head else None  # Excel's way of saying it
    delimiter = stated[1] if stated else _delimiter(path, head, is_csv, sides)
    if delimiter != "\t" or stated:
        return islice((row for row in _parsed(path, delimiter) if has_text(row[1])), bool(stated), None)
    if _has_csv_quoting(path):
        return _parsed(path, "\t")
    return ((number, line.split("\t")) for number, line in enumerate(read_lines(path), 1))


def is_tabbed(lines: Sequence[str]) -> bool:
    return 2 * sum("\t" in line for line in lines) > len(lines)


def _has_csv_quoting(path: File) -> bool:
    """Whether a TSV's quotes are quoting or text. Rows that only a CSV writer makes vote against those it cannot."""
    quoted = stray = enclosed = 0  # rows
    cells: Counter[tuple[bool, bool]] = Counter()  # by (is quoted, has a comma)
    tabs: set[int] = set()  # how many the plain rows have
    joined: Counter[frozenset[int]] = Counter()  # rows with a tab or line break in quotes, by the tabs of their lines
    for lines in _records(path):
        if lines and '"' not in (line := lines[0]):  # as most are, so it is kept quick
            if line.strip():
                tabs.add(count := line.count("\t"))
                cells[False, "," in line] += count + 1
            continue
        written = _CELL.findall("\n".join(lines)) if lines else []
        if not lines or any('"' in cell[1:] and cell[0] != '"' for cell in written):
            stray += 1
        elif any('""' in cell[1:-1] for cell in written):
            quoted += 1
        elif len(lines) > 1 or len(written) <= lines[0].count("\t"):
            joined[frozenset(line.count("\t") for line in lines)] += 1
        else:
            tabs.add(len(written) - 1)
            enclosed += 1
            cells.update((cell[0] == '"', "," in cell) for cell in written if cell and not is_number(cell))
    for counts, rows in joined.items():  # if its lines are whole rows as they stand, its quotes are text
        whole = len(counts) == 1 and (counts <= tabs or not tabs)
        quoted, stray = quoted + rows * (not whole), stray + rows * whole
    all_quoted = RARE * (cells[False, False] + cells[False, True]) <= cells.total()
    for_commas = cells[True, True] >= max(TELLING_COMMAS, RARE * (cells[True, False] + cells[False, True]))
    if (all_quoted or for_commas) and enclosed > stray:
        quoted += enclosed
    if quoted <= stray < RARE * quoted:
        raise SemaugError(
            f"{path}: {quoted:,} of its rows are quoted as in a CSV file, and {stray:,} have quotes that are text. "
            "Write all rows the same way, or save it as CSV."
        )
    return quoted > stray


def _records(path: File) -> Iterator[list[str] | None]:
    """The lines of each row, as the csv module reads a TSV; None where it cannot."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in read_lines(path):
            lines.append(line)
            yield line

    reader = _reader(remembered(), "\t")
    while True:
        try:
            if next(reader, None) is None:
                return
            yield lines.copy()
        except csv.Error:
            yield None
        lines.clear()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d.,]*", cell))


def has_text(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _delimiter(path: File, head: list[str], is_csv: bool, sides: Sides) -> str:
    """The one that shows a header, else tabs, else the one with the most even rows, else the fewest spaces after it."""
    tabbed = is_tabbed(head)
    if tabbed and not is_csv:
        return "\t"
    unquoted = re.sub('"[^"]*"', "", "\n".join(head))
    fitness = {}
    for delimiter in ",;|":
        rows: list[list[str]] = []
        with suppress(SemaugError):  # it comes again, if this delimiter is chosen
            rows.extend(cells for _, cells in islice(_parsed(path, delimiter), HEAD))
        fitness[delimiter] = (
            any(find_layout(sides, cells, str(path)) for cells in rows if len(cells) > 1),
            max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0),
            -unquoted.count(f"{delimiter} ") / max(1, unquoted.count(delimiter)),
        )
    best, second, _ = sorted(fitness, key=fitness.__getitem__, reverse=True)
    if not fitness[best][0] and (tabbed or not is_csv):
        return "\t"
    if not sides.source and 2 * fitness[best][1] <= len(head):  # one column
        return ","
    if not fitness[best][1]:  # none gives a row, so let the likeliest say why
        return max(fitness, key="".join(head).count)
    if fitness[best] == fitness[second]:
        raise SemaugError(f"{path}: both '{best}' and '{second}' could divide its columns. Add a header.")
    return best


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(MAX_LINE_BYTES)
    lines = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")


def _parsed(path: File, delimiter: str) -> Iterator[Row]:
    reader = _reader(read_lines(path), delimiter)
    start = 1
    try:
        for cells in reader:
            yield start, [cell.replace("\n", " ") for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise SemaugError(
            f"{path}, line {start}: not valid CSV ({error}). A cell with a quote in it must be in quotes, "
            f"with its own quotes doubled, and within {MAX_LINE_BYTES:,} characters."
        ) from None
