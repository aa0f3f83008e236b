"""Spans: the parts of a line that a translation must carry as they are, such as addresses, markup and numbers."""

import unicodedata
from collections import Counter
from enum import StrEnum
from typing import NamedTuple

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
LETTER = rf"[[\p{{L}}\p{{M}}\u200c\u200d]--[{UNSPACED}]]"  # of a script that has words


class Kind(StrEnum):
    """What a span is to its sentence. Its value, a noncharacter, stands for it in masked text."""

    WORD = "\ufdd0"  # it has a place in the grammar
    NUMBER = "\ufdd1"  # and a translation may change its separators
    TRIM = "\ufdd2"  # it has none: inline markup, an emoji, a bullet
    BREAK = "\ufdd3"  # markup that ends a sentence


KINDS = "".join(Kind)


class Span(NamedTuple):
    text: str
    kind: Kind


_ATTRIBUTES = r"""(?:\ [\w:-]++=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)(?:\ [a-z-]++(?!=))*+)*+\ ?/?>"""
_IN_URL = rf"""(?:[^\s<>"“”«»()\[\]\u3000-\u303f\uff00-\uffef{UNSPACED}]|\([^\s()]*+\)|(?<=[/=\#])[{UNSPACED}]++)"""
_START = r"(?<![A-Za-z0-9_.+-])"  # so that a long word is tried once
_PATTERNS = {
    Kind.BREAK: [
        rf"</?(?i:p|div|br|hr|li|[uo]l|t[rdh]|table|h[1-6]|title|blockquote){_ATTRIBUTES}",
        r"\\[nt]",
    ],
    Kind.TRIM: [
        r"<code>[^<]*+</code>",
        rf"</?[A-Za-z0-9][\w:-]*+{_ATTRIBUTES}",
        r"<!--[^<>]*+>",
        r"\[/?(?:[bius]|url|code|quote|color|size)(?:=[^\s\[\]]++)?\]",
        r"\*\*++|~~|(?<!\w)__(?!\w++(?<=__))|__(?!\w)",
        r"(?<![\w*])[*_](?=\p{L}[^*_]*+[*_](?![\w*]))|[*_](?![\w*])(?<=(?<![\w*])[*_]\p{L}[^*_]*.)",  # emphasis
        r"!?\[(?=[^\[\]]++\]\()|\]\([^\s()]++(?:\ \x22[^\x22]*+\x22)?\)",  # a link in Markdown
        r"(?:\p{Extended_Pictographic}|\p{Regional_Indicator}|\p{Emoji_Modifier}|[0-9\#*]\ufe0f?\u20e3)"
        r"[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+",
        r"(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",
        r"^(?:[-*+•>\#]++|\d{1,3}\))(?=\ )",
        r"(?<=^|[.!?…]\ )[-–—](?=\ ?\p{Lu})",  # a speaker's dash
    ],
    Kind.WORD: [
        rf"{_START}(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|(?i:www\.|mailto:)){_IN_URL}+(?<![.,;:!?'’*])",
        rf"{_START}(?<!\p{{Latin}})[\p{{Latin}}0-9_.+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++",
        rf"{_START}[A-Za-z0-9_-]{{2,}}+(?:\.[A-Za-z0-9_-]++)*\.[a-z][a-z0-9]{{1,3}}(?<!\d\.[a-z0-9]+)(?![A-Za-z0-9])"
        rf"(?:/{_IN_URL}*(?<![.,;:!?'’*]))?",  # a host or a file
        r"(?<![^\s(\"'])(?:[~.]{0,2}(?:/[\w.-]++){2,}+/?|[A-Z]:(?:\\[\w.-]++)++)(?<!\.)",
        r"`[^`\s][^`]{0,200}+`(?!\w)",
        r"\{\{[^{}]++\}\}|\{\ ?\w++\([^{}]++\}",
        r"[$%]?\{\{?+\ ?[\w.:!,\#$<>=%\[\]-]*+\ ?\}\}?+",
        r"(?<!\d)%(?:\(\w++\)|\d++\$)?[-+\#0]?\d*+(?:\.\d++)?l{0,2}[sSdifxu@](?![A-Za-z])",
        r"%[A-Z_]++%|(?<!\d)%\d(?![.,]?\d)|<%[^<>]++>",
        r"&(?:[a-z]{2,8}|\#\d{1,6}|\#x[0-9a-fA-F]{1,5});",
        rf"(?<![\w@])[@\#$]{LETTER}(?:{LETTER}|[0-9_])++",
        rf"{_START}_*+[A-Za-z][A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++_*+|{_START}__[A-Za-z0-9]++__",
        r"(?<![\w./-])(?:[\w.-]++/)++[\w-]++\.[a-z][a-z0-9]{1,3}\b|(?<!\S)--[a-z][\w-]*+",
        r"[\p{Co}\ufdd0-\ufdef]++",  # masks and marks are among these
    ],
    Kind.NUMBER: [rf"(?<!{LETTER}){LETTER}*+(?:(?<!\d)\d{{1,3}}(?:\ \d{{3}})++(?!\d)|\d)(?:[.,:/–-]?\d|{LETTER})*+"],
}
_SPAN = regex.compile(
    "|".join(f"(?P<{kind.name}>{'|'.join(patterns)})" for kind, patterns in _PATTERNS.items()), regex.V1
)
_NEEDED = regex.compile(r"[^\p{L}\p{M} ,;'’.!?，。！？-]|\.\w|(?<!\S)-|\p{Extended_Pictographic}")  # by every span
_ESCAPES = regex.compile(r"&(?:apos|quot|amp|lt|gt|#9[13]|#124);")  # which are words of text that Moses has tokenised
_THOUSANDS = regex.compile(r"(?<=(?<!\d)\d{1,3})[ ,.'’](?=\d{3}(?!\d))")


def masked(line: str, tokenized: bool = False) -> tuple[str, list[Span]]:
    """The line with its kind in place of each span, and the spans."""
    spans: list[Span] = []

    def mask(match: regex.Match[str]) -> str:
        if tokenized and _ESCAPES.fullmatch(match[0]):
            return match[0]
        spans.append(Span(match[0], Kind[match.lastgroup or ""]))
        return spans[-1].kind

    return _SPAN.sub(mask, line) if _NEEDED.search(line) else line, spans


def numbers(text: str, myriads: bool = False) -> Counter[str]:
    """Its numbers, whatever their script and their separators.

    Where one of two languages counts in `myriads`, 30,000 is 3万, so only the significant digits are compared.
    """
    runs = regex.findall(r"\d++(?:[.,:]\d++)*+", _THOUSANDS.sub("", text))
    digits = ("".join(str(unicodedata.digit(one, "" if myriads else ".")) for one in run) for run in runs)
    return Counter(run.strip("0") if myriads else run for run in digits)
