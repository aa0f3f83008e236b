"""Telling from their names which columns, keys or language tags hold the source and the target."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from semaug.errors import SemaugError
from semaug.text.formats.sides import LONGEST_NAME, Sides, direction
from semaug.text.languages import Language, Match, from_code

MOST_COLUMNS = 500

_NUMBERED = "(text|sentence|column|col|lang|language)_?"
_SOURCE = re.compile(f"source|src|original|input|front|text|sentence|{_NUMBERED}1")
_TARGET = re.compile(rf"(target|tgt|trg|output|back|translation|translated|reference|ref)_?\d*|{_NUMBERED}2")
_TEXT = re.compile("text|sentence|segment|content")  # of monolingual data
_LANGUAGE = "lang(uage)?(_?(code|id))?|locale"
_LABELS = (  # fields that state the source's language, the target's, or both
    re.compile(f"(source|src|from)_?({_LANGUAGE})|sl"),
    re.compile(f"(target|tgt|trg|to)_?({_LANGUAGE})|tl"),
    re.compile("lp|direction|(lang(uage)?_?)?pair|langs|languages"),
)
_FILLER = re.compile(r"^(text|sentences?|translation)[_.]|[_.](text|sentences?|segment|string|translation|\d\d?)$")
_AROUND_LANGUAGE = re.compile("^(#_*|(source|src|target|tgt|trg)[_.])|[_.](phrases?|words?(/sentences)?)$|:$")
_SERIAL = re.compile("(.*[_.])?(id|no)")  # far more often a number than Indonesian or Norwegian


@dataclass(frozen=True)
class Layout:
    """The positions of a row's source and then its references, and of the labels that state its direction."""

    places: Sequence[int]
    labels: Sequence[int | None] = ()
    presumed: bool = False  # nothing in the row says which side is in which language

    def arrange(self, row: Sequence[object], sides: Sides, left_out: Counter[str]) -> Sequence[int]:
        """The places in this row. It has none, and is counted, if its labels state other languages."""
        if not self.labels:
            return self.places
        stated = [cell if i is not None and isinstance(cell := row[i], str) else "" for i in self.labels]
        if not (sign := direction(sides, *stated)):
            left_out[", ".join(filter(None, stated))] += 1
            return ()
        return self.places if sign > 0 else self.places[1::-1]


def find_layout(
    sides: Sides, header: Sequence[str], where: str, rows: Sequence[Sequence[object]] = ()
) -> Layout | None:
    """The layout, if `header` names both sides. Monolingual text may serve as its own source."""
    names = list(map(_plain, header[:MOST_COLUMNS]))
    names = ["" if _SERIAL.fullmatch(name) and _holds_numbers(rows, i) else name for i, name in enumerate(names)]
    scores = [[_match(sides, name, language) for name in names] for language in (sides.source, sides.target)]
    sources, targets = (
        [i for i, score in enumerate(ours) if score > theirs[i] and score == max(ours)]
        for ours, theirs in (scores, scores[::-1])
    )
    roles = [_with_role(role, names, sources + targets) for role in (_SOURCE, _TARGET)]
    if not (sources and targets) and all(roles) and (lone := sources + targets):
        if _SERIAL.fullmatch(names[lone[0]]):
            sources, targets = [], []
        elif sides.source and from_code(names[lone[0]]):  # the mt of `src, mt, ref` is not Maltese
            raise _rivals(
                sides, where, header, [*lone, *roles[bool(targets)]], sides.target if targets else sides.source
            )
    named = bool(sources or targets)
    labels = [next(iter(_with_role(label, names)), None) for label in _LABELS]
    texts = _with_role(_TEXT, names)
    if not sides.source and (targets or texts or not all(roles)):
        targets = targets or texts + roles[1]
        sources = targets[:1]
        labels = [None, next(iter(_with_role(re.compile(_LANGUAGE), names)), labels[1]), None]
    else:  # beside a named language, "Translation" is the other one, whichever way the model will translate
        sources = sources or roles[0] or (roles[1] if named else [])
        targets = targets or roles[1] or (roles[0] if named else [])
    if not sources or not targets:
        return None
    if len(sources) > 1:
        raise _rivals(sides, where, header, sources, sides.source or sides.target)
    if len({re.sub(r"[\W\d_]+$", "", names[i]) for i in targets}) > 1:
        raise _rivals(sides, where, header, targets, sides.target)
    labelled = not named and any(label is not None for label in labels)
    return Layout(sources + targets, labels if labelled else (), not (named or labelled or sources == targets))


def names_a_side(sides: Sides, cell: str) -> bool:
    name = _plain(cell)
    return not _SERIAL.fullmatch(name) and any(_match(sides, name, side) for side in (sides.source, sides.target))


def _plain(cell: str) -> str:
    """`Source text` and `sourceText` are both `source_text`."""
    return re.sub(r"\s+|(?<=[a-z])(?=[A-Z])", "_", cell.strip()).casefold() if len(cell) <= LONGEST_NAME else ""


def _holds_numbers(rows: Sequence[Sequence[object]], place: int) -> bool:
    """Or identifiers, such as `doc-12`."""
    cells = [str(row[place]).strip() for row in rows if len(row) > place]
    return 2 * sum(bool(re.search(r"\d", cell)) and " " not in cell for cell in cells) > len(cells)


def _with_role(role: re.Pattern[str], names: list[str], taken: Sequence[int] = ()) -> list[int]:
    bare = [name if name[-1:].isdigit() else _FILLER.sub("", name) for name in names]
    return [i for i, name in enumerate(names) if i not in taken and (role.fullmatch(name) or role.fullmatch(bare[i]))]


def _match(sides: Sides, name: str, language: Language | None) -> Match:
    """How well a field of this name serves for `language`."""
    if not language:
        return Match.NONE
    outside, _, inside = name.removesuffix(")").partition("(")
    outside, inside = (_FILLER.sub("", _AROUND_LANGUAGE.sub("", part.strip("_"))) for part in (outside, inside))
    code = from_code(inside) or from_code(outside)
    if named := sides.name(f"{inside} {outside}".replace("_", " ")) or sides.name(outside.replace("_", " ")):
        # Chinese (Traditional) and Chinese (zh-TW) say which. French (CA) is not Catalan, but Source (ca) is.
        return min(language.match(code if code and code.subtag == named.subtag else named), Match.RELATED)
    found = max(language.match(outside), language.match(inside), language.match(sides.name(inside) or ""))
    return min(found, Match.OTHER_SCRIPT) if _SERIAL.fullmatch(name) else found


def _rivals(sides: Sides, where: str, header: Sequence[str], places: Sequence[int], language: Language) -> SemaugError:
    rivals = " and ".join(repr(header[i].strip().casefold()) for i in places)
    return SemaugError(f"{where}: {rivals} could each be '{language}'. {sides.advice}")
