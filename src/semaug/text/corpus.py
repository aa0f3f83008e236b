"""Corpora on disk: finding their files, and choosing the reader by their names."""

import glob
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment as Segment
from semaug.text.formats.aligned import read_aligned
from semaug.text.formats.delimited import is_tabbed
from semaug.text.formats.fields import Column, Sides
from semaug.text.formats.markup import read_bilingual, read_sides
from semaug.text.formats.records import read_records
from semaug.text.formats.tables import read_table
from semaug.text.languages import language
from semaug.text.lines import File, read_lines

Pair = tuple[str, str]

_COMPRESSED = r"(\.(gz|bz2|xz|zst))?"
_MARKUP = ("xml", "sgm", "sgml")
_RECORDS = ("jsonl", "ndjson", "json", "parquet")
_TABLES = ("tsv", "csv")
_UNREAD = dict.fromkeys(("xlsx", "xls", "ods", "numbers"), "Save the sheet as CSV (UTF-8).")
_UNREAD |= dict.fromkeys(("tar", "tgz", "7z", "rar"), "Unpack it.")
_UNREAD |= {"arrow": "Write it as Parquet or JSON Lines."}
_UNREAD |= dict.fromkeys(("xlf", "xliff", "po"), "Export it as TMX.")


def first_reference(segment: Segment) -> Pair:
    return segment[0], segment[1][0] if segment[1] else ""


@dataclass(frozen=True)
class Corpus:
    """A parallel corpus: one file with both sides, the prefix of a file for each, or the source file of `targets`."""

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
        return _read(self.files(), Sides(language(self.source), language(self.target), self.columns))


@dataclass(frozen=True)
class Monolingual:
    """The text in `language` of a file or prefix, read as targets with blank sources. Without one, a file's lines."""

    path: str
    language: str = ""

    def files(self) -> list[Path]:
        path = Path(self.path).expanduser()
        found = _side(path, self.language, "ref", "src") if self.language and not path.is_file() else []
        return found[:1] or [_existing(self.path)]

    def segments(self) -> Iterator[Segment]:
        if not self.language:
            return (("", [line]) for line in read_lines(self.files()[0]))
        return (("", [first_reference(one)[1]]) for one in _read(self.files(), Sides(None, language(self.language))))


def has_form(name: str) -> bool:
    """Whether a file of this name is more than plain lines."""
    return _form(Path(name)) in ("zip", "tmx", *_TABLES, *_MARKUP, *_RECORDS, *_UNREAD)


def _read(files: Sequence[File], sides: Sides) -> Iterator[Segment]:
    if len(files) == 1 and _form(files[0]) == "zip":
        files = _members(str(files[0]), sides)
    path, form = files[0], _form(files[0])
    if sides.columns and (len(files) > 1 or form in ("tmx", *_MARKUP)):
        raise SemaugError(f"{path} is not a table, so it has no `columns`")
    one_side = form in ("sgm", "sgml") or f".{sides.target}.xml" in path.name
    if len(files) > 1 or (one_side and not sides.source):
        return read_sides(files, sgml=form != "xml") if form in _MARKUP else read_aligned(files)
    if form in _UNREAD:
        raise SemaugError(f"{path}: .{form} files are not read. {_UNREAD[form]}")
    if form in ("sgm", "sgml"):
        raise SemaugError(f"{path} holds one side, and no file beside it holds the other. Name both files.")
    if form in ("tmx", "xml"):
        return sides.counted(path, read_bilingual(path, sides))
    if form in _RECORDS:
        return sides.counted(path, read_records(path, form == "parquet", sides))
    if sides.source or form in _TABLES or is_tabbed(path):
        return sides.counted(path, read_table(path, form == "csv", sides))
    return ((line, [line]) for line, _ in read_aligned(files))


def _members(path: str, sides: Sides) -> list[zipfile.Path]:
    """The member of a zip for each language, as OPUS packs them, or else its only corpus."""
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise SemaugError(f"{path}: cannot be read as a zip ({error})") from None
    everything = [zipfile.Path(archive, name) for name in archive.namelist() if not name.endswith("/")]
    members = [member for member in everything if not re.match("[._]|readme|licen[cs]e", member.name, re.I)]
    sources, targets = sides.by_language([member.suffix[1:] for member in members])
    if len(sources) == bool(sides.source) and len(targets) == 1:
        return [members[i] for i in sources + targets]
    if len(whole := [member for member in members if _form(member) in ("txt", "tmx", *_TABLES, *_RECORDS)]) == 1:
        return whole
    names = ", ".join(member.name for member in everything[:10]) or "nothing"
    raise SemaugError(f"{path} does not hold one file for {sides}, but {names}. Unpack it and name the files.")


def _existing(path: str) -> Path:
    if not (file := Path(path).expanduser()).is_file():
        raise SemaugError(f"{file}: no such file")
    return file


def _form(file: File) -> str:
    return re.sub(f"{_COMPRESSED}$", "", file.name.lower()).rpartition(".")[2]


def _side(prefix: Path, suffix: str, role: str, other_role: str) -> list[Path]:
    """The files of one language, by the first of these conventions that has any. `ref2` comes before `ref10`."""
    code, markup = re.escape(suffix), r"\.(xml|sgml?)"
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
