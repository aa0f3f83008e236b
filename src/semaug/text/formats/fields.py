"""The choice of a source and a target among named fields: columns, keys, language tags or the suffixes in a zip."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import regex

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment
from semaug.text.languages import Language, Match, from_code, from_name
from semaug.text.lines import File

log = logging.getLogger(__name__)

Column = int | str  # its number from 1, or its name
Values = Sequence[Any]  # of the fields of one row, record or unit

HEAD = 100  # rows or records from which a layout is told
MOST_COLUMNS = 500
LONGEST_NAME = 50

_NUMBERED = "(text|sentence|column|col|lang|language)_?"
_SOURCE = f"source|src|original|input|front|text|sentence|{_NUMBERED}1"
_TARGET = rf"(target|tgt|trg|output|back|translation|translated|reference|ref)_?\d*|{_NUMBERED}2"
_LANGUAGE = "lang(uage)?(_?(code|id))?|locale"
_LABELS = (  # fields that state the source's language, the target's, or both
    f"(source|src|from)_?({_LANGUAGE})|sl",
    f"(target|tgt|trg|to)_?({_LANGUAGE})|tl",
    "lp|direction|(lang(uage)?_?)?pair|langs|languages",
)
_FILLER = re.compile(
    r"^(text|sentences?|translation)[_.]|[_.]?(text|string|sentences?|segment)$|[_.](translation|\d\d?)$"
)
_AROUND_LANGUAGE = re.compile("^(#_*|(source|src|target|tgt|trg)[_.])|[_.](phrases?|words?(/sentences)?)$|:$")
_SERIAL = re.compile("(.*[_.])?(id|no)")  # far more often a number than Indonesian or Norwegian


@dataclass(frozen=True)
class Layout:
    """The positions of the source and its references, and of the fields that state their languages."""

    places: Sequence[int]
    labels: Sequence[int | None] = (None, None, None)  # as in _LABELS
    presumed: bool = False  # the fields do not say which side is in which language


@dataclass(frozen=True, eq=False)
class Sides:
    """The two languages that are wanted from one corpus, with a count of its units in others."""

    source: Language | None  # monolingual text has none
    target: Language
    columns: Sequence[Column] = ()
    left_out: Counter[str] = field(default_factory=Counter)  # by their labels

    def __str__(self) -> str:
        return f"both '{self.source}' and '{self.target}'" if self.source else f"'{self.target}'"

    @property
    def advice(self) -> str:
        if self.source:
            return "Name the fields after their languages, or say which `columns` to read: the source's, the target's."
        return f"Name the field of sentences '{self.target}' or 'text', or save them one to a line."

    def language_of(self, name: str) -> Language | None:
        """The language of a field: one of the two by its code, or any by its name in English or in either of them."""
        both = [side for side in (self.source, self.target) if side]
        outside, _, inside = _plain(name).removesuffix(")").partition("(")
        parts = [_FILLER.sub("", _AROUND_LANGUAGE.sub("", part.strip("_"))) for part in (outside, inside)]
        codes = [code for code in map(from_code, parts) if code and any(code.subtag == side.subtag for side in both)]
        names = (from_name(text.replace("_", " "), *both) for text in (f"{parts[1]} {parts[0]}", *parts))
        named = None if codes and codes[0].code == parts[0] else next(filter(None, names), None)
        # Chinese (zh-TW) says which Chinese. French (CA) is not Catalan, but Source (ca) is.
        return next((code for code in codes if not named or code.subtag == named.subtag), named)

    def by_language(self, names: Sequence[str]) -> list[list[int]]:
        """The positions of the names that best match the source's language, and of those for the target's."""
        found = list(zip(names, map(self.language_of, names), strict=True))
        scores = [[_match(side, *pair) for pair in found] for side in (self.source, self.target)]
        return [
            [i for i, score in enumerate(ours) if theirs[i] < score == max(ours)]
            for ours, theirs in (scores, scores[::-1])
        ]

    def by_columns(self, names: Sequence[str]) -> Layout | None:
        """The layout that `columns` gives, if all of them are there."""
        numbered = reversed(list(enumerate(names)))  # of two with one name, the first
        places: dict[Column, int] = {key: i for i, name in numbered for key in (i + 1, name.strip().casefold())}
        wanted = [column.casefold() if isinstance(column, str) else column for column in self.columns]
        return Layout([places[column] for column in wanted]) if places.keys() >= set(wanted) else None

    def by_names(self, given: Sequence[str], where: str, rows: Sequence[Values] = ()) -> Layout | None:
        """The layout, if the names give both sides by language or by role. `rows` are samples of their values."""
        names = [_plain(name) for name in given[:MOST_COLUMNS]]
        names = ["" if _SERIAL.fullmatch(name) and _holds_ids(rows, i) else name for i, name in enumerate(names)]
        sources, targets = self.by_language(names)
        named = sources + targets
        firsts, seconds = (_called(role, names, named) for role in (_SOURCE, _TARGET))
        labels = [next(iter(_called(label, names)), None) for label in _LABELS]
        texts = _called("text|sentence|segment|content", names)
        named_as = [names[i] for i in named]
        if not self.source and (targets or texts or not firsts):  # monolingual text is its own source
            targets = targets or texts + seconds
            sources, labels = targets[:1], [None, next(iter(_called(_LANGUAGE, names)), labels[1]), None]
        elif firsts and seconds and not (sources and targets) and all(map(_may_be_no_language, named_as)):
            if named := [i for i in named if not _SERIAL.fullmatch(names[i])]:  # is the mt of `src, mt, ref` Maltese?
                firsts, seconds = sources + firsts, targets + seconds
            sources, targets = firsts, seconds
        elif named:  # beside a language, "Translation" is the other one, whichever way the model will translate
            sources, targets = sources or firsts or seconds, targets or seconds or firsts
        if not sources or not targets:
            return None
        if len(sources) > 1 or len({re.sub(r"[\W\d_]+$", "", names[i]) for i in targets}) > 1:  # but de, de_2
            places, side = (sources, self.source or self.target) if len(sources) > 1 else (targets, self.target)
            rivals = " and ".join(repr(given[i].strip().casefold()) for i in places)
            raise SemaugError(f"{where}: {rivals} could each be '{side}'. {self.advice}")
        stated = any(label is not None for label in labels)
        return Layout(sources + targets) if named else Layout(sources + targets, labels, presumed=not stated)

    def check_order(self, path: File, layout: Layout, rows: Sequence[Values]) -> None:
        """Refuse a presumed order that the scripts of the text, or else the file's name, contradict."""
        if not layout.presumed or len(set(layout.places)) == 1:
            return
        expected = ["Latn" in side.scripts for side in (self.source, self.target) if side and side.scripts]
        found = [_is_latin("".join(str(row[i] or "") for row in rows if i < len(row))) for i in layout.places[:2]]
        if set(expected) == set(found) == {True, False}:
            swapped, witness = found != expected, "its scripts put"
        else:
            words = filter(None, map(self.label, re.findall(r"[^\W\d_]+", path.name)))
            ours = {side.subtag for side in (self.source, self.target) if side}
            named = [word.subtag for word in words if word.subtag in ours or (word.name and not self.source)]
            swapped, witness = len(set(named)) > 1 and named[0] == self.target.subtag, "its name puts"
        if swapped:
            raise SemaugError(f"{path}: {witness} '{self.target}' first, where the source is expected. {self.advice}")

    def label(self, text: str) -> Language | None:
        """The language, whichever it is, that a value states."""
        return self.language_of(text) or from_code(text.strip())

    def pick(self, layout: Layout, values: Values) -> list[Any]:
        """The source and its references, in the direction that the labels state. Empty for other languages."""
        places = layout.places
        if layout.labels.count(None) < len(layout.labels):
            stated = ["" if i is None else str(values[i] or "")[:LONGEST_NAME] for i in layout.labels]
            if not (sign := _direction(self, *stated)):
                self.left_out[", ".join(filter(None, stated))] += 1
                return []
            places = places if sign > 0 else places[1::-1]
        return [values[i] for i in places]

    def counted(self, path: File, segments: Iterator[Segment]) -> Iterator[Segment]:
        """The segments of a file, then a warning if units were left out, or an error if nothing was read."""
        any_read = False
        for segment in segments:
            any_read = any_read or bool(segment[1])
            yield segment
        labels = "; ".join(f"{label} ({count:,})" for label, count in self.left_out.most_common(10))
        if not any_read:
            cause = f"Its languages are {labels}." if labels else "For one file a language, give their prefix."
            raise SemaugError(f"{path} has no sentences in {self}. {cause}")
        if labels:
            log.warning(f"{path}: left out {self.left_out.total():,} units that are not in {self}: {labels}")


def _plain(name: str) -> str:
    """A name in snake case: `Source text` and `sourceText` are both `source_text`."""
    return re.sub(r"\s+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).casefold() if len(name) <= LONGEST_NAME else ""


def _may_be_no_language(name: str) -> bool:
    return bool(from_code(name) or _SERIAL.fullmatch(name))


def _match(side: Language | None, name: str, found: Language | None) -> Match:
    match = side.match(found) if side and found else Match.NONE
    return min(match, Match.OTHER_SCRIPT) if _SERIAL.fullmatch(name) else match


def _called(role: str, names: Sequence[str], taken: Sequence[int] = ()) -> list[int]:
    forms = [(name, name if name[-1:].isdigit() else _FILLER.sub("", name)) for name in names]
    return [i for i, both in enumerate(forms) if i not in taken and any(re.fullmatch(role, form) for form in both)]


def _holds_ids(rows: Sequence[Values], place: int) -> bool:
    cells = [str(row[place]).strip() for row in rows if place < len(row)]
    return 2 * sum(bool(re.search(r"\d", cell)) and " " not in cell for cell in cells) > len(cells)


def _is_latin(text: str) -> bool | None:
    letters = regex.sub(r"\P{L}+", "", text)
    return 2 * len(regex.sub(r"\P{Latin}+", "", letters)) > len(letters) if letters else None


@lru_cache(1 << 12)
def _direction(sides: Sides, source: str, target: str, pair: str) -> int:
    """The sign of a row's labels: -1 for the opposite direction, 0 for other languages, else 1."""
    cuts = [(pair[: gap.start()], pair[gap.end() :]) for gap in re.finditer(r"[-_ ]to[-_ ]|[-_ >→/|:2]+", pair)]
    cuts = [cut for cut in cuts if cut[0][:1].isupper() == cut[1][:1].isupper()]  # the CA of fr-CA-de is a region
    first, second = map(sides.label, next((cut for cut in cuts if all(map(sides.label, cut))), (source, target)))
    forward, backward = (
        [ours.match(theirs) for ours, theirs in ((sides.source, one), (sides.target, other)) if ours and theirs]
        for one, other in ((first, second), (second, first))
    )
    return -1 if min(backward, default=0) > min(forward, default=0) else int(all(forward))
