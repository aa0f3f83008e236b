"""One language's way from text to ids and back: tokeniser, subwords and vocabulary."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from semaug.files import write_json
from semaug.text.conventions import RAW, Conventions
from semaug.text.languages import as_recorded
from semaug.text.rules import Rules, implied_rules, rules_of
from semaug.text.subwords import Subwords
from semaug.text.tokenizers import JOIN, MARKS

PAD, BOS, EOS, UNK = range(4)
SPECIALS = 4  # these ids have no text, so no text can become one
SENTENCE_ENDS, CLAUSE_ENDS = tuple(".!?。！？।؟"), tuple(",;:，；：、،")


def count_pieces(words: Mapping[str, int], codes: str) -> Counter[str]:
    subwords = Subwords(codes)
    pieces: Counter[str] = Counter()
    for word, count in words.items():
        for piece in subwords.split(word):
            pieces[piece] += count
    return pieces


def vocabulary(pieces: Counter[str]) -> list[str]:
    """Every piece, the commonest first. None is left out, so training text is encoded without loss."""
    return sorted(pieces, key=lambda piece: (-pieces[piece], piece))


class Codec:
    """A codec of words and BPE. The other kind is a `SentencePieceCodec`.

    `rules` are its language's, unless they are given: a saved codec goes on with those by which it was learnt.
    """

    unknown = UNK  # the id of what it cannot read
    language_ids: Sequence[int] = ()  # of a multilingual model: the one that begins each line, then the other side's

    def __init__(
        self, language: str, codes: str, pieces: Sequence[str], conventions: Conventions = RAW, rules: Rules = ""
    ) -> None:
        self.language = language
        self.codes = codes
        self.conventions = conventions
        self.rules = rules or rules_of(as_recorded(language))
        self.pieces = [""] * SPECIALS + list(pieces)
        self._ids = {piece: i for i, piece in enumerate(pieces, SPECIALS)}
        self._word_ids = lru_cache(1 << 19)(self._encode_word)

    def __len__(self) -> int:
        return len(self.pieces)

    def __eq__(self, other: object) -> bool:
        """Equal codecs give the same ids for any text, and the same text for any ids."""
        return isinstance(other, Codec) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.language, len(self)))

    @property
    def merges(self) -> int:
        return self.codes.count("\n") - 1

    def with_pieces(self, pieces: Sequence[str]) -> "Codec":
        """The same codec with another vocabulary. What that lacks is spelt with smaller pieces."""
        return Codec(self.language, self.codes, pieces, self.conventions, self.rules)

    def missing(self, line: str) -> list[str]:
        """The smallest pieces that it lacks to write this line."""
        words = self.conventions.words(line, self.rules)
        return [piece for word in words for piece in self._subwords.split(word) if piece not in self._ids]

    def encode(self, line: str) -> list[int]:
        return self.encode_words(self.conventions.words(line, self.rules))

    def reference(self, line: str) -> str:
        """A reference as it is scored: as given, unless the model writes other case or punctuation."""
        changes = self.conventions.lowercase or self.conventions.normalize_punctuation
        return self.conventions.apply(line, self.rules) if changes else line

    def encode_words(self, words: Iterable[str]) -> list[int]:
        return list(chain.from_iterable(map(self._word_ids, words)))

    def decode(self, ids: Iterable[int]) -> str:
        return self.conventions.tokenizer(self.rules).join([self.pieces[i] for i in ids if i >= SPECIALS])

    def cut(self, ids: list[int], limit: int) -> list[list[int]]:
        """Divide a line into parts of at most `limit` ids: between sentences if possible, else clauses, else words."""

        def fitness(end: int) -> tuple[bool, bool, bool, int]:
            before, after = (
                self.pieces[i] if i < len(self) else "" for i in ids[end - 1 : end + 1]
            )  # or a placeholder
            clause = before.endswith(CLAUSE_ENDS) and 3 * (end - start) > limit
            even = math.ceil(rest / math.ceil(rest / limit))  # so that no stump is left
            return before.endswith(SENTENCE_ENDS), clause, self._between_words(before, after), -abs(end - start - even)

        parts, start = [], 0
        while (rest := len(ids) - start) > limit:
            end = max(range(start + 1, start + limit + 1), key=fitness)
            parts.append(ids[start:end])
            start = end
        return [*parts, ids[start:]] if ids else []

    def _between_words(self, before: str, after: str) -> bool:
        return not before.endswith(JOIN)

    def _identity(self) -> tuple[object, ...]:
        return self.language, self.codes, self.pieces, self.conventions, self._stated_rules

    @property
    def _stated_rules(self) -> dict[str, Rules]:
        """Its rules, where they give other text than those that its language implies."""
        return {"rules": self.rules} if self._steps.tells_apart(self.rules, implied_rules(self.language)) else {}

    @property
    def _steps(self) -> Conventions:
        """Those of its conventions that it carries out."""
        return self.conventions

    def _encode_word(self, word: str) -> list[int]:
        return [
            self._ids.get(piece) or self._by_letters.get(piece.strip(MARKS), UNK)
            for piece in self._subwords.split(word)
        ]

    @cached_property
    def _subwords(self) -> Subwords:
        return Subwords(self.codes, self._ids)

    @cached_property
    def _by_letters(self) -> dict[str, int]:
        """A piece that was only ever seen with other spacing is read as its commonest form."""
        return {piece.strip(MARKS): i for piece, i in reversed(self._ids.items())}

    def save(self, folder: Path) -> None:
        write_json(folder / f"vocabulary.{self.language}.json", self.pieces[SPECIALS:])
        if self.conventions != RAW or self._stated_rules:
            write_json(folder / f"conventions.{self.language}.json", asdict(self.conventions) | self._stated_rules)
        self._save_subwords(folder)

    def _save_subwords(self, folder: Path) -> None:
        (folder / f"codes.{self.language}.txt").write_bytes(self.codes.encode())
