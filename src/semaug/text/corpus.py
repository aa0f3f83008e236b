"""Parallel corpora on disk, read as a stream of (source, target) pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from semaug.errors import SemaugError
from semaug.text.lines import mismatch, read_lines

Pair = tuple[str, str]

COMPRESSIONS = ("", ".gz", ".bz2", ".xz", ".zst")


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
        swapped = False
        for number, line in enumerate(read_lines(path), 1):
            columns = line.split("\t") if line.strip() else ["", ""]
            if len(columns) != 2:
                raise SemaugError(
                    f"{path}, line {number}: expected source<TAB>target, found {len(columns) - 1} tabs. "
                    f"For one file a language, give their prefix, without .{self.source} or .{self.target}."
                )
            first, second = columns
            names = [column.strip().lower() for column in columns] if number == 1 else []
            if sorted(names) in (sorted([self.source.lower(), self.target.lower()]), ["source", "target"]):
                swapped = names[0] in (self.target.lower(), "target")
            else:
                yield (second, first) if swapped else (first, second)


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
