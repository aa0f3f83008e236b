"""Parallel corpora on disk, read as a stream of (source, target) pairs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from semaug.errors import SemaugError
from semaug.text.lines import mismatch, read_lines

Pair = tuple[str, str]

COMPRESSIONS = ("", ".gz", ".bz2", ".xz", ".zst")
TAB = "\t"
QUOTED_ROWS = 20  # if this many begin a file, the quotes are the format's and not the text's
_QUOTED = re.compile('"(?:[^"]|"")*"')
_UNQUOTE = "Quotes are read as text, so save the file without CSV quoting."


@dataclass(frozen=True)
class Corpus:
    """`path` is the prefix of two line-aligned files, or one file of tab-separated pairs."""

    path: str
    source: str
    target: str

    def files(self) -> list[Path]:
        path = Path(self.path).expanduser()
        return [path] if path.is_file() else [_side(path, self.source), _side(path, self.target)]

    def pairs(self) -> Iterator[Pair]:
        files = self.files()
        return _aligned(*files) if len(files) == 2 else self._tabbed(files[0])

    def _tabbed(self, path: Path) -> Iterator[Pair]:
        """A first line that names the two languages is a header, and gives their order."""
        rows = _rows(path)
        head = list(islice(rows, QUOTED_ROWS))
        cells = [cell for row in head for cell in row if cell]
        if cells and all(map(_QUOTED.fullmatch, cells)):
            raise SemaugError(f"{path}, line 1: every sentence is in quotes. {_UNQUOTE}")
        names = tuple(cell.strip().lower() for cell in head[0]) if head else ()
        headers = [(self.source.lower(), self.target.lower()), ("source", "target")]
        swapped = names[::-1] in headers
        for first, second in chain(head[1:] if swapped or names in headers else head, rows):
            yield (second, first) if swapped else (first, second)


def _rows(path: Path) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), 1):
        first, tab, rest = line.partition("\t")
        second, _, more = rest.partition("\t")
        if more.strip() or (first.strip() and not tab):
            raise SemaugError(
                f"{path}, line {number}: expected two columns, source<TAB>target, and found {len(line.split(TAB))}. "
                "For one file a language, give their common prefix."
            )
        if '""' in line and any(_QUOTED.fullmatch(cell) and '""' in cell[1:-1] for cell in (first, second)):
            raise SemaugError(f"{path}, line {number}: quotes are doubled, as a spreadsheet saves them. {_UNQUOTE}")
        yield first, second


def _side(prefix: Path, language: str) -> Path:
    found = [path for end in COMPRESSIONS if (path := Path(f"{prefix}.{language}{end}")).is_file()]
    if not found:
        raise SemaugError(f"{prefix}.{language}: no such file, plain or compressed")
    if len(found) > 1:
        raise SemaugError(f"{found[0]} and {found[1]} both exist, and may differ. Keep one.")
    return found[0]


def _aligned(source: Path, target: Path) -> Iterator[Pair]:
    sources, targets = read_lines(source), read_lines(target)
    for done, (left, right) in enumerate(zip_longest(sources, targets)):
        if left is None or right is None:
            longer = done + 1 + sum(1 for _ in sources) + sum(1 for _ in targets)
            counts = (done, longer) if left is None else (longer, done)
            raise mismatch(source, counts[0], target, counts[1])
        yield left, right
