"""Delimited text: the cells of a TSV or CSV file. csv.Sniffer is not used, since it takes letters for delimiters."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from semaug.errors import SemaugError
from semaug.text.formats.fields import HEAD, Sides
from semaug.text.lines import MAX_LINE_BYTES, File, read_lines

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

TELLING_COMMAS = 5  # cells that must be quoted exactly if they have a comma, before that counts as Excel's doing
RARE = 10  # what is this many times rarer than its opposite is an exception, and does not describe the file
_CELL = re.compile('"(?:[^"]++|"")*+"|[^"]*+')  # as a CSV writer makes it
_PIECE = re.compile('"(?:[^"]++|"")*+|(?:[^"]++|"")*+"?')  # of such a cell, cut at a tab or line break


def read_rows(path: File, is_csv: bool, sides: Sides) -> Iterator[Row]:
    head = list(filter(str.strip, islice(read_lines(path), HEAD)))
    stated = re.fullmatch('sep=([^"])', head[0]) if head else None  # Excel's way of saying it
    delimiter = stated[1] if stated else "\t" if not is_csv and is_tabbed(path) else _delimiter(path, is_csv, sides)
    if delimiter != "\t" or stated:
        return islice((row for row in _parsed(path, delimiter) if has_text(row[1])), bool(stated), None)
    if _has_csv_quoting(path):
        return _parsed(path, "\t")
    return ((number, line.split("\t")) for number, line in enumerate(read_lines(path), 1))


def is_tabbed(path: File) -> bool:
    """Whether most of a file's first lines have a tab inside."""
    head = [text for line in islice(read_lines(path), HEAD) if (text := line.strip())]
    return 2 * sum("\t" in line for line in head) > len(head)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d.,]*", cell))


def has_text(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _delimiter(path: File, is_csv: bool, sides: Sides) -> str:
    """The one that shows a header, else tabs, else the one with the most even rows, else the fewest spaces after it."""
    head = list(filter(str.strip, islice(read_lines(path), HEAD)))
    unquoted, fitness = re.sub('"[^"]*"', "", "\n".join(head)), {}
    for delimiter in ",;|":
        rows: list[list[str]] = []
        with suppress(SemaugError):  # it comes again, if this delimiter is chosen
            rows.extend(cells for _, cells in islice(_parsed(path, delimiter), HEAD) if len(cells) > 1)
        fitness[delimiter] = (
            any(sides.by_names(cells, str(path)) for cells in rows),
            max(Counter(map(len, rows)).values(), default=0),
            -unquoted.count(f"{delimiter} ") / max(1, unquoted.count(delimiter)),
        )
    best, second, _ = sorted(fitness, key=fitness.__getitem__, reverse=True)
    has_header, even_rows, _ = fitness[best]
    if not has_header and (not is_csv or is_tabbed(path)):
        return "\t"
    if even_rows <= (0 if sides.source else len(head) // 2):  # one column
        return ","
    if fitness[best] == fitness[second]:
        raise SemaugError(f"{path}: both '{best}' and '{second}' could divide its columns. Add a header.")
    return best


def _has_csv_quoting(path: File) -> bool:
    """Whether a TSV's quotes are quoting: lines that only a CSV writer makes outnumber those that none makes."""
    quoted = stray = 0
    whole, cut = Counter[int](), Counter[int]()  # lines by their width
    kinds = Counter[tuple[bool, bool]]()  # cells by (is quoted, has a comma)
    for line in filter(str.strip, read_lines(path)):
        cells = line.split("\t")
        if '"' not in line:
            whole[len(cells)] += 1
            kinds[False, "," in line] += len(cells)
        elif all(map(_CELL.fullmatch, cells)):
            whole[len(cells)] += 1
            quoted += any('""' in cell[1:-1] for cell in cells)
            kinds.update((cell[0] == '"', "," in cell) for cell in cells if cell and not is_number(cell))
        elif all(_CELL.fullmatch(cell) or _PIECE.fullmatch(cell) for cell in cells):
            cut[len(cells)] += 1
        else:
            stray += 1
    for width, _ in (whole or cut).most_common(1):  # a line of the usual width is a row as it stands
        quoted += cut.total() - cut[width]
    enclosed, bare = kinds[True, False] + kinds[True, True], kinds[False, False] + kinds[False, True] + cut.total()
    for_commas = kinds[True, True] >= max(TELLING_COMMAS, RARE * (kinds[True, False] + kinds[False, True]))
    if (enclosed >= RARE * bare or for_commas) and whole.total() > stray:
        quoted = whole.total()
    if quoted <= stray < RARE * quoted:
        raise SemaugError(
            f"{path}: {quoted:,} of its rows are quoted as in a CSV file, and {stray:,} have quotes that are text. "
            "Write all rows the same way, or save it as CSV."
        )
    return quoted > stray


def _parsed(path: File, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_BYTES)
    lines = (line.replace("\r", " ") + "\n" for line in read_lines(path))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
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
