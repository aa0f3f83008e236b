"""Dividing a masked line into its sentences, and what stands between them."""

from collections.abc import Iterator
from itertools import pairwise

import regex
import sentencex

from semaug.text.spans import KINDS, Kind

MOST_SPANS = 64  # in a sentence

_AS_SEEN = str.maketrans({Kind.WORD: "9", Kind.NUMBER: "9", Kind.TRIM: " ", "…": "."})  # by the splitter
_EDGE = f" {Kind.TRIM}"
_INNER_END = regex.compile(r"(?>.*?[\p{Sentence_Terminal}…;\u0f0d\u17d4])\P{L}*+\p{L}")
_AFTER_STOP = regex.compile(r"(?<=\w{3} ?[.!?] )\p{Ll}")
_ORDINAL = regex.compile(  # in German: after an article, a possessive or a day
    rf"(?<=\b(?i:[aiz]u?m|vom|beim|zur|d(?:e[mnrs]|ie|as)|(?:[dms]?ein|ihr|unser)(?:e[mnrs]?)?|\w+tag,|mittwoch,)"
    rf" {Kind.NUMBER})\.(?= )"
)
_QUOTED = regex.compile(r'(?P<opening> ?["“„«(「])(?P<inner>[^"“”„«»()「」]++)(?P<closing>["”“»)」][,;:，]? ?)')
_CROWDED = regex.compile(f"(?:[^{KINDS}]*+[{KINDS}]){{{MOST_SPANS}}}|.++")
_LETTER = regex.compile(r"\p{L}")


def divided(line: str, language: str) -> Iterator[tuple[str, bool]]:
    """Pieces that add up to the line, each with whether it is a sentence to translate."""
    for number, stretch in enumerate(line.split(Kind.BREAK)):
        yield from [(Kind.BREAK, False)] * bool(number)
        for piece in _split(stretch, language):
            core = piece.strip(_EDGE)
            before, _, after = piece.partition(core) if core else (piece, "", "")
            yield from [(before, False), *_by_quotations(core, language), (after, False)]


def _by_quotations(sentence: str, language: str) -> Iterator[tuple[str, bool]]:
    """The library leaves a quotation whole, though it may hold many sentences."""
    done = 0
    for quoted in _QUOTED.finditer(sentence):
        if len(_split(quoted["inner"], language)) > 1:
            yield from _uncrowded(sentence[done : quoted.start()])
            yield from [(quoted["opening"], False), *divided(quoted["inner"], language), (quoted["closing"], False)]
            done = quoted.end()
    yield from _uncrowded(sentence[done:])


def _uncrowded(sentence: str) -> Iterator[tuple[str, bool]]:
    return ((part, bool(_LETTER.search(part))) for part in _CROWDED.findall(sentence))


def may_divide(line: str) -> bool:
    return bool(_INNER_END.match(line))


def _split(text: str, language: str) -> list[str]:
    if not may_divide(text):
        return [text]
    seen = (_ORDINAL.sub(",", text) if language == "de" else text).translate(_AS_SEEN)
    if seen.islower():  # so a small letter after a full stop does not say that the sentence goes on
        seen = _AFTER_STOP.sub(lambda letter: letter[0].upper()[0], seen)
    starts = [found["start_index"] for found in sentencex.get_sentence_boundaries(language, seen)]
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]
