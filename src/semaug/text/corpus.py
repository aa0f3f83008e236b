"""Parallel corpora on disk: finding their files, and choosing the reader by their names."""

import glob
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, corpus_lines, read_aligned
from semaug.text.formats.headers import Languages
from semaug.text.formats.markup import read_bilingual, read_sides
from semaug.text.formats.records import read_records
from semaug.text.formats.rows import read_rows
from semaug.text.formats.tables import Column, read_table
from semaug.text.languages import likeness
from semaug.text.lines import File

__all__ = ["Corpus", "Monolingual", "Pair", "Segment", "first_reference"]

Pair = tuple[str, str]

_COMPRESSED = r"(\.(gz|bz2|xz|zst))?"
_MARKUP = ("xml", "sgm", "sgml")
_RECORDS = ("jsonl", "ndjson", "json")
_UNREAD = dict.fromkeys(("xlsx", "xls", "ods", "numbers"), "Save the sheet as CSV (UTF-8).")
_UNREAD |= dict.fromkeys(("tar", "tgz", "7z", "rar"), "Unpack it.")
_UNREAD |= dict.fromkeys(("parquet", "arrow"), "Write it as JSON Lines.")
_UNREAD |= dict.fromkeys(("xlf", "xliff", "po"), "Export it as TMX.")


def first_reference(segment: Segment) -> Pair:
    return segment[0], segment[1][0] if segment[1] else ""


@dataclass(frozen=True)
class Corpus:
    """`path` is one file with both sides, or the prefix of a file for each, or the source file of `targets`."""

    path: str
    source: str
    target: str
    targets: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()  # of a table: the source, then the references

    def files(self) -> list[Path]:
        """One file, or the source's and then those of its references."""
        path = Path(self.path).expanduser()
        if self.targets:
            return list(map(_existing, (self.path, *self.targets)))
        side = rf"(.+?)([.-](src|ref))?\.({re.escape(self.source)}|{re.escape(self.target)})\.(xml|sgml?){_COMPRESSED}"
        if path.is_file() and not (named := re.fullmatch(side, path.name)):
            return [path]
        prefix = path.with_name(named[1]) if path.is_file() and named else path
        sources, targets = _side(prefix, self.source, "src", "ref"), _side(prefix, self.target, "ref", "src")
        if sources and targets:
            return [sources[0], *targets]
        if path.is_file():
            return [path]
        raise SemaugError(f"{prefix}.{self.target if sources else self.source}: no such file, plain or compressed")

    def is_table(self) -> bool:
        first, *others = self.files()
        return not others and _form(first) not in ("zip", "tmx", *_MARKUP, *_RECORDS)

    def pairs(self) -> Iterator[Pair]:
        return map(first_reference, self.segments())

    def segments(self) -> Iterator[Segment]:
        files = self.files()
        if len(files) == 1 and _form(files[0]) == "zip":
            with _open_zip(files[0]) as archive:
                yield from self._read(self._members(archive))
        else:
            yield from self._read([*files])

    def _read(self, files: list[File]) -> Iterator[Segment]:
        path, form, languages = files[0], _form(files[0]), Languages(self.source, self.target)
        if len(files) == 1 and form in _UNREAD:
            raise SemaugError(f"{path}: .{form} files are not read. {_UNREAD[form]}")
        if self.columns and (len(files) > 1 or form in ("tmx", *_MARKUP, *_RECORDS)):
            raise SemaugError(f"{path} is not a TSV or CSV file, so it has no `columns`")
        if len(files) > 1:
            return read_sides(files, sgml=form != "xml") if form in _MARKUP else read_aligned(files)
        if form in ("sgm", "sgml"):
            raise SemaugError(f"{path} holds one side, and no file beside it holds the other. Name both files.")
        if form in ("tmx", "xml"):
            return read_bilingual(path, languages)
        if form in _RECORDS:
            return read_records(path, languages)
        return read_table(path, read_rows(path, form == "csv", languages), languages, self.columns)

    def _members(self, archive: zipfile.ZipFile) -> list[File]:
        """A file for each language, as OPUS packs them, or else the only file that can hold both."""
        everything = [zipfile.Path(archive, name) for name in archive.namelist() if not name.endswith("/")]
        members = [member for member in everything if not re.match("[._]|readme|licen[cs]e", member.name, re.I)]
        sides = []
        for language in (self.source, self.target):
            best = max((likeness(member.suffix[1:], language) for member in members), default=0)
            sides.append([member for member in members if likeness(member.suffix[1:], language) == best > 0])
        if len(sides[0]) == len(sides[1]) == 1 and sides[0][0] is not sides[1][0]:
            return [*sides[0], *sides[1]]
        whole = [member for member in members if _form(member) in ("tsv", "txt", "csv", "tmx", *_RECORDS)]
        if len(whole) == 1:
            return [*whole]
        raise SemaugError(
            f"{archive.filename} does not hold one .{self.source} and one .{self.target} file, but "
            f"{', '.join(member.name for member in everything[:10]) or 'nothing'}. Unpack it and name the files."
        )


@dataclass(frozen=True)
class Monolingual:
    """One file of lines, read as targets with blank sources."""

    path: str

    def files(self) -> list[Path]:
        return [_existing(self.path)]

    def segments(self) -> Iterator[Segment]:
        return (("", [line]) for line in corpus_lines(self.files()[0]))


def _existing(path: str) -> Path:
    if not (file := Path(path).expanduser()).is_file():
        raise SemaugError(f"{file}: no such file")
    return file


def _form(file: File) -> str:
    return re.sub(f"{_COMPRESSED}$", "", file.name.lower()).rpartition(".")[2]


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise SemaugError(f"{path}: cannot be read as a zip ({error})") from None


def _side(prefix: Path, language: str, role: str, other_role: str) -> list[Path]:
    """The files of one language, by the first of these conventions that has any. `ref2` comes before `ref10`."""
    code, markup = re.escape(language), r"\.(xml|sgml?)"
    marked = rf"([._-]?[A-Z\d]+)?\.{code}({markup})?"
    endings = [
        rf"\.{code}",
        rf"\.{code}{markup}",
        f"[.-]{role}{marked}",
        rf"\.{code}\.?\d+",
        f"[.-]{other_role}{marked}",
    ]
    candidates = [path for path in prefix.parent.glob(f"{glob.escape(prefix.name)}?*") if path.is_file()]
    for ending in endings:
        found: dict[str, Path] = {}
        for path in sorted(candidates):
            if match := re.fullmatch(f"({ending}){_COMPRESSED}", path.name[len(prefix.name) :]):
                if match[1] in found:
                    raise SemaugError(f"{found[match[1]]} and {path} both exist, and may differ. Keep one.")
                found[match[1]] = path
        if found:
            return [found[name] for name in sorted(found, key=lambda name: (len(name), name))]
    return []
