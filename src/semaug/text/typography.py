"""Folding typographic variants and invisible characters to the form that a model has seen."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import regex

from semaug.text.codec import SPECIALS, Codec

QUOTES = '"“”„‟«»″＂'
DASHES = "–—―"
VARIANTS = (
    *("'’‘ʼ´`′‛‚＇", "-‐‑‒−－", DASHES),
    *(",，", ".。．｡", "?？", "!！", ":：", ";；", "(（", ")）"),
)
PAIRS = ("„“", "“”", "«»")  # in place of straight quotes
RARE, RARER = 1_000, 5  # a variant is folded if it was seen fewer times than this, and so many times less than another
FEW = 10  # a symbol that was seen fewer times has not been learnt

# A joiner carries meaning in an emoji, and after a letter of a script that joins or forms conjuncts.
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}--[\u200c\u200d\ufe0e\ufe0f\u180b-\u180f\U000e0020-\U000e007f]]"
    r"|(?<=^|[\s\p{P}\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\d])[\u200c\u200d\ufe0e\ufe0f]++(?!\u20e3)",
    regex.V1,
)
_OPENING = regex.compile(r'(?<![^\s(\[:：])"(?=\S)')


class Typography:
    """What a model knows of characters. `counts` are those of its training text.

    Where they were not recorded, they are estimated from the vocabulary, whose commonest pieces come first.
    """

    def __init__(self, codec: Codec, counts: Mapping[str, int] | None) -> None:
        self._codec, self._recorded = codec, counts
        self._known: dict[str, bool] = {}

    def knows(self, character: str) -> bool:
        if character not in self._known:
            if self._recorded is None:
                known = character in self._alphabet or self._codec.unknown not in self._codec.encode(character)
            else:
                symbol = unicodedata.category(character)[0] == "S" or character in "#@&%*_\\"
                known = self._recorded.get(character, 0) >= (FEW if symbol else 1)
            self._known[character] = known or character == " "
        return self._known[character]

    def visible(self, line: str) -> str:
        """Without the invisible characters that the model is not used to."""
        return (
            line if line.isascii() else _INVISIBLE.sub(lambda match: match[0] * (self._counts[match[0]] > RARE), line)
        )

    def fold(self, text: str) -> str:
        present = set(text)
        if not present.isdisjoint(self._rare_quotes):
            text = text.translate(dict.fromkeys(map(ord, QUOTES), '"'))
            if self._pair:
                text = _OPENING.sub(self._pair[0], text).replace('"', self._pair[1])
        for character in sorted(present & self._variants.keys()):
            text = text.replace(character, self._variants[character])
        for character in () if text.isascii() else present:
            if character.isalpha() and not self.knows(character):  # a ligature, or a letter of another width or font
                plain = unicodedata.normalize("NFKC", character)
                text = text.replace(character, plain) if all(map(self.knows, plain)) else text
        return text

    @cached_property
    def folded(self) -> frozenset[str]:
        """The punctuation that it changes."""
        return frozenset([*self._variants, *self._rare_quotes])

    @cached_property
    def _variants(self) -> dict[str, str]:
        table = dict.fromkeys(DASHES, " - ") if not any(map(self.knows, DASHES)) and self.knows("-") else {}
        for variants in VARIANTS:
            best = max(variants, key=self._counts.__getitem__)
            table |= {one: best for one in variants if self._is_rare(one, self._counts[best])}
        return table | ({"…": table.get(".", ".") * 3} if self._counts["…"] < FEW else {})

    @cached_property
    def _rare_quotes(self) -> set[str]:
        return {one for one in QUOTES if self._is_rare(one, max(self._counts[other] for other in QUOTES))}

    @cached_property
    def _pair(self) -> str | None:
        usual = (pair for pair in PAIRS if self._rare_quotes.isdisjoint(pair))
        return next(usual, None) if '"' in self._rare_quotes else None

    def _is_rare(self, character: str, usual: float) -> bool:
        return self._counts[character] < min(RARE, usual / RARER)

    @cached_property
    def _alphabet(self) -> set[str]:
        return set("".join(self._codec.pieces))

    @cached_property
    def _counts(self) -> Counter[str]:
        if self._recorded is not None:
            return Counter(self._recorded)
        counts: Counter[str] = Counter()
        for rank, piece in enumerate(self._codec.pieces[SPECIALS:], 1):
            for character in () if piece[1:].isalpha() and piece[0] not in VARIANTS[0] else piece:
                counts[character] += max(1, RARE // rank)  # by Zipf's law
        return counts
