"""Modifiers, as OpusTrainer has them: each changes a clean pair into a form that people write."""

from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

import regex

from semaug.text.casing import WORD, capitalised, upper
from semaug.text.conventions import lower
from semaug.text.placeholders import mark
from semaug.text.rules import Rules
from semaug.text.spans import LETTER, UNSPACED

WORDS_A_TYPO = 10

_FINAL = regex.compile(r"(?r)\s*+\p{Sentence_Terminal}++$")
_GAP = regex.compile(rf"^|(?<= )|(?<=[{UNSPACED}])(?=[{UNSPACED}])|(?=\p{{Sentence_Terminal}}*+$)(?<=\w)")
_WORDS = regex.compile(rf"(?:{LETTER}|\d)++", regex.V1)
_BIGRAMS = regex.compile(f"[{UNSPACED}]{{2}}")
_JOINED = regex.compile(rf"(?:{LETTER}|[\d'’-]){{2}}", regex.V1)


class Context(NamedTuple):
    """What modifiers know of a corpus."""

    rules: tuple[Rules, Rules]
    lexicon: Mapping[str, str] = {}  # source words, each with its usual translation
    placeholders: int = 0


# From the sources of an example and, last, its target.
Modifier = Callable[[list[str], Context, Random], list[str]]


def capitals(sides: list[str], context: Context, _: Random) -> list[str]:
    return [*(upper(source, context.rules[0]) for source in sides[:-1]), upper(sides[-1], context.rules[1])]


def title_case(sides: list[str], context: Context, _: Random) -> list[str]:
    return _of_sources(sides, lambda text: WORD.sub(lambda word: capitalised(word[0], context.rules[0]), text))


def lowercase(sides: list[str], context: Context, _: Random) -> list[str]:
    return _of_sources(sides, lambda text: lower(text, context.rules[0]))


def unpunctuated(sides: list[str], *_: object) -> list[str]:
    return [_FINAL.sub("", side) or side for side in sides]


def typos(sides: list[str], _: Context, random: Random) -> list[str]:
    """A letter inside a word is left out, doubled, swapped with the next, or replaced by another of the sentence."""

    def mistyped(text: str) -> str:
        for _ in range(1 + text.count(" ") // WORDS_A_TYPO):
            if places := [match.start() for match in regex.finditer(r"(?<=\p{L})\p{L}(?=\p{L})", text)]:
                at, other = random.choice(places), text[random.choice(places)]
                a, b = text[at], text[at + 1]
                text = text[:at] + random.choice([b, a + a + b, b + a, other + b]) + text[at + 2 :]
        return text

    return _of_sources(sides, mistyped)


def spans(sides: list[str], context: Context, random: Random) -> list[str]:
    """Placeholders on both sides: in place of a word and its translation, before them, around them, or anywhere."""
    marks = [mark(i) for i in random.sample(range(context.placeholders), context.placeholders)]
    for _ in range(min(random.choice([1, 1, 2, 3]), len(marks) // 2)):
        first, second = marks.pop(), marks.pop()
        form = random.choice(["{0}", "{0}", "{0}", "{0} {2}", "{0} {2} {1}"])
        if places := _aligned(sides, context, random):
            texts = [form.format(first, second, side[a:b]) for side, (a, b) in zip(sides, places, strict=True)]
        else:
            share, gaps = random.random(), [[gap.start() for gap in _GAP.finditer(side)] for side in sides]
            places = [(at, at) for each in gaps for at in [each[int(share * len(each))]]]
            texts = [f" {first}" + " " * side[a : a + 1].isalnum() for side, (a, _) in zip(sides, places, strict=True)]
        sides = [side[:a] + text + side[b:] for side, text, (a, b) in zip(sides, texts, places, strict=True)]
    return sides


def words_of(text: str) -> list[str]:
    """Its words and numbers. In a script without spaces, any two characters in a row pass for one."""
    return _WORDS.findall(text) + _BIGRAMS.findall(text, overlapped=True)


def _aligned(sides: list[str], context: Context, random: Random) -> list[tuple[int, int]] | None:
    """Where one word stands on each side: a name or number that all share, or a word of the lexicon."""
    words = words_of(sides[0])
    for word in random.sample(words, len(words)):
        other = context.lexicon.get(word, word if len(word) > 3 or not word.islower() else "")
        places = [_only(side, one) for side, one in zip(sides, [word] * (len(sides) - 1) + [other], strict=True)]
        if all(places):
            return list(filter(None, places))
    return None


def _only(text: str, word: str) -> tuple[int, int] | None:
    """Its place, if it is in the text once, and whole."""
    start = text.find(word)
    if not word or text.count(word) != 1:
        return None
    joined = (text[max(0, start - 1) : start + 1], text[start + len(word) - 1 : start + len(word) + 1])
    whole = not any(map(_JOINED.fullmatch, joined))
    return (start, start + len(word)) if whole else None


def _of_sources(sides: list[str], change: Callable[[str], str]) -> list[str]:
    return [*map(change, sides[:-1]), sides[-1]]


MODIFIERS: dict[str, Modifier] = {
    "capitals": capitals,
    "title_case": title_case,
    "lowercase": lowercase,
    "unpunctuated": unpunctuated,
    "typos": typos,
    "spans": spans,
}
