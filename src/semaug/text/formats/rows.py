"""The cells of a TSV or CSV file. Python's csv.Sniffer is not used: it takes letters and spaces for delimiters."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from semaug.errors import SemaugError
from semaug.text.formats.aligned import corpus_lines
from semaug.text.formats.headers import Languages
from semaug.text.lines import MAX_LINE_BYTES, File

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

HEAD = 100  # rows from which a table's layout is told
TELLING_COMMAS = 5  # cells that must be quoted exactly if they have a comma, before that counts as Excel's doing
_CELL = '"(?:[^"\t]++|"")*+"|[^"\t\n]*+'
_QUOTED_ROW = re.compile(f"(?:{_CELL})(?:\t(?:{_CELL}))*")


def read_rows(path: File, is_csv: bool, languages: Languages) -> Iterator[Row]:
    head = list(filter(str.strip, islice(corpus_lines(path), HEAD)))
    stated = re.fullmatch('sep=([^"])', head[0]) if head else None  # Excel's way of saying it
    delimiter = stated[1] if stated else _delimiter(path, head, is_csv, languages)
    if delimiter != "\t" or stated:
        return islice((row for row in _parsed(path, delimiter) if has_text(row[1])), bool(stated), None)
    if _has_csv_quoting(corpus_lines(path)):
        return _parsed(path, "\t")
    return ((number, line.split("\t")) for number, line in enumerate(corpus_lines(path), 1))


def _has_csv_quoting(lines: Iterator[str]) -> bool:
    """Quotes in a TSV are text, unless every one of them fits CSV quoting and something shows that it is."""
    seen: Counter[tuple[bool, bool]] = Counter()  # cells by (is quoted, has a comma)
    tabs: set[tuple[bool, int]] = set()  # rows by (runs over several lines, number of tabs)
    needed = False
    for row in lines:
        if '"' not in row:
            tabs.add((False, row.count("\t")))
            seen[False, "," in row] += bool(row.strip())
            continue
        parts, quotes, size = [row], row.count('"'), len(row)
        while quotes % 2 and size <= MAX_LINE_BYTES and (more := next(lines, None)) is not None:
            parts.append(more)
            quotes, size = quotes + more.count('"'), size + len(more) + 1
        if not _QUOTED_ROW.fullmatch(row := "\n".join(parts)):
            return False
        tabs.add((len(parts) > 1, row.count("\t")))
        cells = list(filter(None, row.split("\t")))
        needed |= any('""' in cell[1:-1] for cell in cells) or (len(parts) > 1 and any("\t" not in p for p in parts))
        seen.update((cell[0] == '"', "," in cell) for cell in cells if not is_number(cell))
    needed |= any(joined and (False, count) in tabs for joined, count in tabs)  # only joined is it as wide as others
    all_quoted = not seen[False, False] and not seen[False, True]
    for_commas = seen[True, True] >= TELLING_COMMAS and not seen[True, False] and not seen[False, True]
    return needed or all_quoted or for_commas


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d.,]*", cell))


def has_text(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _delimiter(path: File, head: list[str], is_csv: bool, languages: Languages) -> str:
    """The one that shows a header, else tabs, else the one with the most even rows, else the fewest spaces after it."""
    tabbed = 2 * sum("\t" in line for line in head) > len(head)
    if tabbed and not is_csv:
        return "\t"
    unquoted = re.sub('"[^"]*"', "", "\n".join(head))
    fitness = {}
    for delimiter in ",;|":
        rows: list[list[str]] = []
        with suppress(SemaugError):  # it comes again, if this delimiter is chosen
            rows.extend(cells for _, cells in islice(_parsed(path, delimiter), HEAD))
        fitness[delimiter] = (
            any(languages.find(cells, str(path)) for cells in rows),
            max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0),
            -unquoted.count(f"{delimiter} ") / max(1, unquoted.count(delimiter)),
        )
    best, second, _ = sorted(fitness, key=fitness.__getitem__, reverse=True)
    if not fitness[best][0] and (tabbed or not is_csv):
        return "\t"
    if not fitness[best][1]:  # none gives a row, so let the likeliest say why
        return max(fitness, key="".join(head).count)
    if fitness[best] == fitness[second]:
        raise SemaugError(f"{path}: both '{best}' and '{second}' could divide its columns. Add a header.")
    return best


def _parsed(path: File, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_BYTES)
    lines: Iterable[str] = (line.replace("\r", " ") + "\n" for line in corpus_lines(path))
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
