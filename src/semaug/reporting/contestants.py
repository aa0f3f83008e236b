"""What `semaug compare` reads: results folders and files of translations, grouped by the content of their test sets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.evaluation.held_out import HeldOut
from semaug.reporting.test_sets import FILE, TestSets
from semaug.text.formats.aligned import present
from semaug.text.languages import language
from semaug.text.lines import mismatch, normalise, read_lines


class Contestant(NamedTuple):
    """A system's translations of one test set."""

    name: str
    origin: Path  # as it was given
    seeds: list[list[str]]
    starts: list[str | None]
    seen_share: float | None  # unknown for a file


class Contest(NamedTuple):
    """A test set, and all that have translated it."""

    name: str
    text: HeldOut
    contestants: list[Contestant]

    @property
    def origins(self) -> list[Path]:
        return list(dict.fromkeys(one.origin for one in self.contestants))


def read_references(references: Sequence[Path], source: Path | None, code: str) -> Contest:
    files = [*references, *filter(None, [source])]
    texts = [list(read_lines(file)) for file in files]
    for file, lines in zip(files, texts, strict=True):
        if len(lines) != len(texts[0]):
            raise mismatch(files[0], len(texts[0]), file, len(lines))
    if not texts[0]:
        raise SemaugError(f"{files[0]} has no sentences")
    by_line = [present(list(line)) for line in zip(*texts[: len(references)], strict=True)]
    text = HeldOut(language=language(code).code, sources=texts[-1] if source else None, references=by_line)
    return Contest(str(references[0]), text, [])


def contests(paths: Sequence[Path], given: Contest | None) -> tuple[list[Contest], list[Contest]]:
    """The test sets that several of `paths` have, and those that only one has. Files are translations of `given`."""
    names = _names(paths)
    found: list[Contest] = []
    for path in filter(Path.is_dir, paths):
        for one in _folder(path, f"{names[path]}/" * (len(paths) > 1)):
            if not (same := next((other for other in found if _alike(one.text, other.text)), None)):
                found.append(one)
            elif path not in same.origins:  # or it has one set under two names
                same.contestants.extend(one.contestants)
    if files := [path for path in paths if not path.is_dir()]:
        if not given:
            raise SemaugError(f"{files[0]} is a file of translations, so --ref and --lang are needed")
        alike = [one for one in found if _alike(one.text, given.text)]
        if len(alike) > 1:
            raise SemaugError(f"several test sets have the references of {given.name}. Tell them apart with --src.")
        found += [] if alike else [given]
        [*alike, given][0].contestants.extend(_file(path, names[path], given) for path in files)
    elif given:
        raise SemaugError("--ref is for files of translations. A results folder has its own references.")
    for one in found:
        one.contestants.sort(key=lambda contestant: paths.index(contestant.origin))
    shared = [one for one in found if len(one.origins if len(paths) > 1 else one.contestants) > 1]
    for path in paths:
        if not any(path in one.origins for one in shared):
            raise SemaugError(
                _alone(path, found) if len(paths) > 1 else f"{path} has one system. Give another beside it."
            )
    return shared, [one for one in found if not any(one is other for other in shared)]


def _names(paths: Sequence[Path]) -> dict[Path, str]:
    """The last part of each path, or all of it if that does not tell them apart."""
    for i, path in enumerate(paths):
        if not path.exists():
            raise SemaugError(f"{path} does not exist")
        if any(map(path.samefile, paths[:i])):
            raise SemaugError(f"{path} is given twice")
    names = [path.name or path.resolve().name for path in paths]
    return {path: name if names.count(name) == 1 else str(path) for path, name in zip(paths, names, strict=True)}


def _folder(folder: Path, prefix: str) -> Iterator[Contest]:
    try:
        sets = TestSets.model_validate_json((folder / FILE).read_bytes()).sets
    except (FileNotFoundError, ValidationError):
        raise SemaugError(
            f"{folder} is no finished results folder: its {FILE} is missing or damaged. Run that experiment to its "
            "report, which trains nothing that is stored, or give its files of translations with --ref and --lang."
        ) from None
    for test in sets:
        contestants = []
        for name, seeds in test.systems.items():
            for one in seeds:
                if not (file := folder / one.file).is_file() or xxh3_64_hexdigest(file.read_bytes()) != one.digest:
                    raise SemaugError(
                        f"{file} is missing, edited, or from a later run than the folder's report. "
                        "Delete it and run that experiment again, or give the file itself with --ref and --lang."
                    )
            lines = [list(read_lines(folder / one.file)) for one in seeds]
            starts, seen = [one.start for one in seeds], max(one.seen_share for one in seeds)
            contestants.append(Contestant(prefix + name, folder, lines, starts, seen))
        yield Contest(test.name, test.text, contestants)


def _file(path: Path, name: str, given: Contest) -> Contestant:
    lines, wanted = list(read_lines(path)), len(given.text.references)
    if len(lines) != wanted:
        raise mismatch(path, len(lines), Path(given.name), wanted)
    return Contestant(name, path, [lines], [None], None)


def _alike(one: HeldOut, other: HeldOut) -> bool:
    """The same language, references and, where both are known, sources. Spacing does not count."""

    def content(text: HeldOut) -> object:
        sources = list(map(normalise, text.sources or [])) if one.sources and other.sources else None
        references = [sorted(filter(None, map(normalise, line))) for line in text.references]
        return language(text.language).subtag, sources, references

    return len(one.references) == len(other.references) and content(one) == content(other)


def _alone(path: Path, found: Sequence[Contest]) -> str:
    sets = "".join(
        f"\n  {one.name} of {' and '.join(map(str, one.origins))}: {len(one.text.references):,} lines in "
        f"{one.text.language}{one.text.form.replace('|', ', ')}"
        for one in found
    )
    return (
        f"{path} shares no test set with the others, so their scores cannot be compared. "
        f"These differ in their sources or references:{sets}\nGive the runs a common one under data.extra_test."
    )
