"""What depends on the language. Its names and scripts come from the Unicode CLDR, through Babel."""

import re
from functools import cache
from typing import Any


def primary(language: str) -> str:
    """`pt-BR` and `pt_br` are both `pt`."""
    return re.split("[-_]", language.lower())[0]


def is_chinese(language: str) -> bool:
    return primary(language) in ("zh", "zho", "chi", "cmn", "yue")


@cache
def _cldr(table: Any) -> Any:
    from babel.core import get_global

    return get_global(table)


def canonical(language: str) -> str:
    """`deu`, `ger` and `de-AT` are all `de`."""
    return primary(_cldr("language_aliases").get(primary(language), language))


def is_tag(text: str) -> bool:
    return bool(re.fullmatch(r"[a-zA-Z]{2,3}([-_]\w{2,4}){0,2}", text))


def likeness(tag: str, language: str) -> int:
    """2 if a file's language tag is this very one, 1 if it may mean the same (`por` or `pt-BR` for `pt`), else 0."""
    ours, theirs = (re.split("[-_]", name.lower()) for name in (language, tag))
    if ours == theirs:
        return 2
    rivals = any(len(a) == len(b) and a != b for a in ours[1:] for b in theirs[1:])  # two regions, or two scripts
    return int(is_tag(tag) and canonical(tag) == canonical(language) and not rivals)


@cache
def names(spoken_in: str) -> dict[str, str]:
    """The code of each language, by its lower-case name in the language `spoken_in`."""
    from babel import Locale, localedata

    known = localedata.exists(code := canonical(spoken_in))
    return {name.casefold(): primary(tag) for tag, name in Locale(code).languages.items()} if known else {}


def scripts(language: str) -> list[str]:
    """The ISO 15924 codes of the scripts in which it is written: none if that is not known."""
    tag, code = language.replace("-", "_"), canonical(language)
    likely = _cldr("likely_subtags").get(code, "")
    stated = re.search("_([a-z]{4})(_|$)", tag, re.I)
    if not stated and code in ("sr", "sh", "bs", "uz", "kk"):
        return ["Latn", "Cyrl"]
    if not (found := stated or re.search("_([A-Z][a-z]{3})_", likely)):
        return []
    mixed = {"Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"], "Hans": ["Hani"], "Hant": ["Hani"]}
    return mixed.get(found[1].title(), [found[1].title()])
