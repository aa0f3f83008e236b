"""Telling from their names which columns, keys or language tags hold the source and the target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from semaug.errors import SemaugError
from semaug.text.languages import canonical, is_tag, likeness, names, primary

_NUMBERED = "(text|sentence|column|col|lang|language) ?"
_ROLES = (
    re.compile(f"source|src|original|input|text|sentence|{_NUMBERED}1"),
    re.compile(rf"(target|tgt|trg|output|translation|translated|reference|ref) ?\d*|{_NUMBERED}2"),
)
_FILLER = re.compile(r"^(text|sentences?|translation)[ _.]|[ _.](text|sentences?|segment|translation|\d+)$")
_AROUND_LANGUAGE = re.compile("^(# *|(source|src|target|tgt|trg)[ _.])|[ _.](phrases?|words?(/sentences)?)$|:$")
_SERIAL = re.compile("(.*[ _.])?(id|no)")
LONGEST_NAME = 50
MOST_COLUMNS = 500


@dataclass(frozen=True)
class Languages:
    source: str
    target: str

    def find(self, cells: Sequence[str], where: str) -> list[int] | None:
        """The position of the source, then those of its references; None unless `cells` name both sides."""
        cells = [cell.strip().casefold() if len(cell) <= LONGEST_NAME else "" for cell in cells[:MOST_COLUMNS]]
        # A first column "id" or "No" is Indonesian or Norwegian only if no other column can be.
        if cells and _SERIAL.fullmatch(cells[0]) and (places := self._find(["", *cells[1:]], where)):
            return places
        return self._find(cells, where)

    def _find(self, cells: list[str], where: str) -> list[int] | None:
        scores = [[self._likeness(cell, language) for cell in cells] for language in (self.source, self.target)]
        found = [
            [i for i, score in enumerate(ours) if score > theirs[i] and score == max(ours)]
            for ours, theirs in (scores, scores[::-1])
        ]
        named = found[0] + found[1]
        roles = [[i for i, cell in enumerate(cells) if i not in named and _is(role, cell)] for role in _ROLES]
        # Beside a named language, "Translation" is the other one, whichever way the model will translate.
        sources, targets = (found[side] or roles[side] or (roles[1 - side] if named else []) for side in (0, 1))
        if not sources or not targets:
            return None
        for language, places in ((self.source, sources), (self.target, targets)):
            spellings = {re.sub(r"[\W\d_]+$", "", cells[i]) for i in places}
            if len(places) > 1 and (places is sources or len(spellings) > 1):
                rivals = " and ".join(repr(cells[i]) for i in places)
                raise SemaugError(
                    f"{where}: {rivals} could each be '{language}'. "
                    "Give the language as the file does, or in a table say which `columns` to read."
                )
        return sources + targets

    def names_others(self, cells: Sequence[str]) -> bool:
        """Whether `cells` are a header for other languages than these two."""
        known = set(names("en").values())
        cells = [cell.strip().casefold() for cell in cells]
        by_name = {code for cell in cells if (code := self._code(cell))}
        by_code = {canonical(cell) for cell in cells if is_tag(cell) and len(primary(cell)) == 2} & known
        ours = {canonical(self.source), canonical(self.target)}
        return len(by_name) > 1 or (len(by_code) > 1 and bool(by_code & ours))

    def _likeness(self, cell: str, language: str) -> int:
        forms = [cell]
        if bracketed := re.fullmatch(r"(.*?) *\((.*)\)", cell):  # "French (CA)" is not Catalan; "Source (ca)" is
            forms = [bracketed[1]] if self._code(bracketed[1]) else list(bracketed.groups())
        forms = [_FILLER.sub("", _AROUND_LANGUAGE.sub("", form)) for form in forms]
        return max(likeness(form, language) or self._code(form) == canonical(language) for form in forms)

    def _code(self, name: str) -> str | None:
        """Of a language that is named in English or in either of the two."""
        codes = (names(spoken_in).get(name) for spoken_in in ("en", self.source, self.target))
        return next(map(canonical, filter(None, codes)), None)


def _is(role: re.Pattern[str], cell: str) -> bool:
    cell = cell.replace("_", " ")
    return bool(role.fullmatch(cell) or (not cell[-1:].isdigit() and role.fullmatch(_FILLER.sub("", cell))))
