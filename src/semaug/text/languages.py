"""A language, as one value for every spelling of its code.

langcodes parses a code and checks it against the IANA registry. Scripts and names are the Unicode CLDR's, from Babel.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

import langcodes
from langcodes.tag_parser import LanguageTagError

from semaug.errors import SemaugError

LONGEST_CODE = 64
UNNAMED = "und"  # the subtag of a language that is not stated
# ISO 639-3 gives these to Logudorese, Central Tagbanwa and Lishán Didán, but in a corpus they name its sides.
_SIDES = ("src", "tgt", "trg")
_LATIN_OR_CYRILLIC = ("sr", "bs", "uz", "kk")  # both are in everyday use
_UNSPACED = ("Hani", "Hans", "Hant", "Jpan", "Hira", "Kana", "Yiii", "Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Lana")
_MIXED = {"Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"], "Hans": ["Hani"], "Hant": ["Hani"]}


class Match(IntEnum):
    """How well a tag serves for a language. Of several tags, take the greatest."""

    NONE = 0  # zh-CN for zh-Hant, pt-PT for pt-BR
    OTHER_SCRIPT = 1  # zh-Hant for zh, which states none
    RELATED = 2  # en-US for en, en for en-US, zh-TW for zh-Hant
    SAME = 3  # deu and ger for de, jpn_Jpan for ja
    EXACT = 4  # pt_br for pt-BR


@dataclass(frozen=True)
class Language:
    """What `language` makes of a code. To ask whether two are one language, compare their `subtag` or use `match`."""

    code: str  # as it was given: it names files and is in the store's keys
    subtag: str  # `de` for deu, ger and de-AT; `zh` for cmn; `nb` for no
    scripts: tuple[str, ...]  # ISO 15924 codes, the usual one first; none if that is not known
    region: str = ""  # if the code states one
    variant: str = ""  # and what else it states: `valencia`, `x-simple`
    bare: bool = True  # it states no script and no region

    def __str__(self) -> str:
        return self.code

    @property
    def name(self) -> str | None:
        """Its English name. The CLDR has one for only the 600 or so best known languages."""
        return None if self.subtag == UNNAMED else _names_by_tag("en").get(self.subtag)

    @property
    def spaced(self) -> bool:
        """Whether it is written with spaces between words."""
        return not any(script in _UNSPACED for script in self.scripts)

    @property
    def chinese(self) -> bool:
        """Whether it is Mandarin, Cantonese or another language that is written in Chinese characters alone."""
        return any(script in ("Hani", "Hans", "Hant") for script in self.scripts)

    @property
    def alphabets(self) -> list[str]:
        """Its scripts as values of Unicode's Script property, in which Japanese is three."""
        return [name for script in self.scripts for name in _MIXED.get(script, [script])]

    def match(self, tag: "str | Language") -> Match:
        """How well text that a file or a model labels `tag` serves for this language. Any text may be given."""
        other = from_code(tag) if isinstance(tag, str) else tag
        if other is None:
            return Match.NONE
        if _plain(other.code) == _plain(self.code):
            return Match.EXACT
        if other.subtag != self.subtag or self.subtag == UNNAMED:
            return Match.NONE
        varieties = (self.region, other.region), (self.variant, other.variant)
        if any(ours and theirs and ours != theirs for ours, theirs in varieties):
            return Match.NONE
        if self.scripts and other.scripts and set(self.scripts).isdisjoint(other.scripts):
            return Match.OTHER_SCRIPT if self.bare else Match.NONE
        same = self.scripts == other.scripts and all(ours == theirs for ours, theirs in varieties)
        return Match.SAME if same else Match.RELATED


@cache
def language(code: str) -> Language:
    """The language of a BCP 47 tag or an ISO 639 code, in any case and with `-` or `_`."""
    if found := from_code(code):
        return found
    first = _plain(code).split("-")[0]
    of_country = _cldr("likely_subtags").get(f"und_{first.upper()}", "") if len(first) == 2 else ""
    meant = from_code(first) or from_name(code) or from_code(of_country.split("_")[0])
    hint = f" Did you mean '{meant}' ({meant.name})?" if meant and meant.name else ""
    raise SemaugError(
        f"{code[:LONGEST_CODE]!r} is not a language code.{hint} Codes are those of ISO 639 and BCP 47, such as de, "
        "deu, pt-BR or zh-Hant. Name a variety of your own as in de-x-easy, and a language with no code qaa to qtz."
    )


@lru_cache(1 << 12)
def from_code(text: str) -> Language | None:
    """As `language`, but None if `text` is no code. Many short words are codes: `name` tells the better known."""
    if len(text) > LONGEST_CODE or not re.fullmatch("[a-zA-Z]{2,3}([-_][a-zA-Z0-9]+)*", text):
        return None
    if text.lower() in _SIDES:
        return Language(text, UNNAMED, ())
    try:
        tag = langcodes.Language.get(text)
    except LanguageTagError:
        return None
    if not tag.is_valid():
        return None
    subtag = tag.prefer_macrolanguage().language or UNNAMED
    subtag = "nb" if subtag == "no" else subtag  # text that is labelled Norwegian is Bokmål
    region = "" if tag.territory in (None, "XX") else str(tag.territory)  # mBART's en_XX has none
    variant = "-".join([*(tag.variants or []), *filter(None, [tag.private])])
    stated = tag.script if str(tag.script).lower() in _plain(text) else None  # langcodes adds Latn to sh and hbs
    scripts = (stated,) if stated and (subtag, stated) != ("ko", "Hang") else _usual_scripts(subtag, region)
    return Language(text, subtag, scripts, region, variant, bare=not (stated or region))


def as_recorded(code: str) -> Language:
    """The language of a model, which must open whatever it calls it. A name that is no code states no language."""
    return from_code(code) or Language(code, UNNAMED, ())


def from_name(text: str, *spoken_in: Language) -> Language | None:
    """The language that `text` names in English or in one of `spoken_in`: `German`, `deutsch`. Else None."""
    for speakers in ("en", *(other.subtag for other in spoken_in)):
        if tag := _tags_by_name(speakers).get(text.strip().casefold()):
            return from_code(tag)
    return None


def _plain(code: str) -> str:
    return code.lower().replace("_", "-")


def _usual_scripts(subtag: str, region: str) -> tuple[str, ...]:
    likely = _cldr("likely_subtags")
    full = likely.get(f"{subtag}_{region}") or likely.get(subtag)
    if not full or subtag == UNNAMED:
        return ()
    usual = full.split("_")[1]
    return tuple(dict.fromkeys([usual, "Latn", "Cyrl"])) if subtag in _LATIN_OR_CYRILLIC else (usual,)


@cache
def _names_by_tag(speakers: str) -> dict[str, str]:
    from babel import Locale, localedata

    return dict(Locale(speakers).languages) if localedata.exists(speakers) else {}


@cache
def _tags_by_name(speakers: str) -> dict[str, str]:
    return {name.casefold(): tag for tag, name in _names_by_tag(speakers).items()}


@cache
def _cldr(table: Any) -> Any:
    from babel.core import get_global

    return get_global(table)
