"""Giving text in capitals or title case the case that a model is used to."""

from functools import lru_cache

import regex

from semaug.text.codec import Codec
from semaug.text.conventions import lower
from semaug.text.rules import DOTLESS_I, Rules

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}++)*+")
_CAPITALS = regex.compile(r"(?=(?:\P{Lu}*+\p{Lu}){2})(?:[^\p{Ll}\p{Lo}]|ß)*+")
_SHOUTED = regex.compile(r"\p{Lu}{4}")
# Three words or more all begin with a capital, or else there are six such words and all that are not short do.
_TITLE = regex.compile(r"\P{L}*+\p{Lu}\S*+(?:(?: \P{Ll}\S*+){2,}+|(?:(?: \S{1,3}+(?= ))*? \p{Lu}\S*+){5,}+)")


def in_capitals(text: str) -> bool:
    return bool(_CAPITALS.fullmatch(text))


def unusual(text: str) -> bool:
    """Whether `Truecaser` may change it."""
    return bool(_SHOUTED.search(text) or in_capitals(text) or _TITLE.fullmatch(text))


def upper(text: str, rules: Rules) -> str:
    """With the capital ẞ, so that nothing is lost."""
    return (text.replace("i", "İ") if rules in DOTLESS_I else text).replace("ß", "ẞ").upper()


def capitalised(word: str, rules: Rules) -> str:
    return upper(word[:1], rules) + word[1:]


class Truecaser:
    """It takes the form of a word that has the fewest subwords, and then the commonest."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._usual = lru_cache(1 << 16)(self._usual_form)

    def __call__(self, sentence: str) -> str:
        if not unusual(sentence) or not (first := WORD.search(sentence)):
            return sentence
        capitals, title = in_capitals(sentence), bool(_TITLE.fullmatch(sentence))

        def recased(match: regex.Match[str]) -> str:
            word = match[0]
            whole = capitals or (title and not in_capitals(word))
            if not whole and not (_SHOUTED.match(word) and len(self._codec.encode(self._usual(word))) == 1):
                return word  # an abbreviation stays, and only a known word that is shouted does not
            return (
                capitalised(self._usual(word), self._codec.rules) if match.end() == first.end() else self._usual(word)
            )

        return WORD.sub(recased, sentence)

    def _usual_form(self, word: str) -> str:
        small = lower(word, self._codec.rules)
        forms = {word: 3, capitalised(small, self._codec.rules): 2, small: 1}  # capitals also begin sentences

        def cost(form: str) -> tuple[bool, int, int]:
            ids = self._codec.encode(form)
            return self._codec.unknown in ids, len(ids), sum(ids) * forms[form]

        return min(forms, key=cost)
