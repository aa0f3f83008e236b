"""Dividing a masked line into its sentences, and what stands between them."""

from collections.abc import Iterator
from itertools import pairwise

import regex
import sentencex

from semaug.text.spans import KINDS, Kind

MOST_SPANS = 64  # in a sentence

_AS_SEEN = str.maketrans({Kind.WORD: "9", Kind.NUMBER: "9", Kind.TRIM: " ", "…": "."})  # by the splitter
_EDGE = f" {Kind.TRIM}"
_INNER_END = regex.compile(r"[\p{Sentence_Terminal}…;\u0f0d\u17d4].*\p{L}")
_AFTER_STOP = regex.compile(r"(?<=\w{3} ?[.!?] )\p{Ll}")
_QUOTED = regex.compile(r'(["“„«(「])([^"“”„«»()「」]++)(["”“»)」])')
_CROWDED = regex.compile(f"(?:[^{KINDS}]*+[{KINDS}]){{{MOST_SPANS}}}|.++")
_LETTER = regex.compile(r"\p{L}")


def divided(line: str, language: str) -> Iterator[tuple[str, bool]]:
    """Pieces that add up to the line, each with whether it is a sentence to translate."""
    for number, stretch in enumerate(line.split(Kind.BREAK)):
        yield from [(Kind.BREAK, False)] * bool(number)
        for piece in _split(stretch, language):
            core = piece.strip(_EDGE)
            before, _, after = piece.partition(core) if core else (piece, "", "")
            quoted = _QUOTED.fullmatch(core)
            if quoted and len(_split(quoted[2], language)) > 1:  # the library leaves a quotation whole
                yield from [(before + quoted[1], False), *divided(quoted[2], language), (quoted[3] + after, False)]
            else:
                parts = ((part, bool(_LETTER.search(part))) for part in _CROWDED.findall(core))
                yield from [(before, False), *parts, (after, False)]


def may_divide(line: str) -> bool:
    return bool(_INNER_END.search(line))


def _split(text: str, language: str) -> list[str]:
    if not may_divide(text):
        return [text]
    seen = text.translate(_AS_SEEN)
    if seen.islower():  # so a small letter after a full stop does not say that the sentence goes on
        seen = _AFTER_STOP.sub(lambda letter: letter[0].upper()[0], seen)
    starts = [found["start_index"] for found in sentencex.get_sentence_boundaries(language, seen)]
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]
