"""Splitting lines into words, reversibly.

The words are those of sacremoses or jieba. Where the line's spacing is not the language's usual one, a
word carries a mark, so that joining words gives the line back exactly and needs no rules about quotes.
The marks are control characters, which `normalise` removes from text, so text can never pose as one.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Protocol

from semaug.text.rules import JIEBA, PHRASES, Rules

JOIN = "\x01"  # at either end of a word: no space on this side
SPACE = "\x02"  # at the start of a Chinese word: a space comes first
MARKS = JOIN + SPACE


class Tokenizer(Protocol):
    def split(self, line: str) -> list[str]:
        """The marked words of a normalised line."""

    def join(self, words: Iterable[str]) -> str:
        """The text of marked words, or of marked pieces of words."""


class Spaces:
    """For text that is tokenised already, or that its subwords alone will split."""

    _JOINT = re.compile(f" ?{JOIN}[{JOIN} ]*")

    def split(self, line: str) -> list[str]:
        return line.split()

    def join(self, words: Iterable[str]) -> str:
        return self._JOINT.sub("", " ".join(words).replace(SPACE, ""))


class Moses(Spaces):
    def __init__(self, rules: Rules) -> None:
        from sacremoses import MosesTokenizer

        self._moses = MosesTokenizer(rules)
        # The same two tests, without building a set of all letters at every call.
        self._moses.islower = frozenset(self._moses.IsLower).issuperset
        letters = frozenset(self._moses.IsAlpha)
        self._moses.isanyalpha = lambda text: not letters.isdisjoint(text)
        self._split_chunk = lru_cache(1 << 18)(self._split_between)

    def split(self, line: str) -> list[str]:
        # What Moses does to the text between two spaces depends only on whether that starts or ends the
        # line and, after a full stop, on the next character. So each distinct chunk is tokenised once.
        if "' '" in line:  # the one pattern in which a rule's match hides a space from the next chunk
            return self._split_between("", line, "")
        chunks = line.split()
        words: list[str] = []
        last = len(chunks) - 1
        for i, chunk in enumerate(chunks):
            if chunk.isalpha() and chunk.isascii():
                words.append(chunk)
            else:
                after = "" if i == last else _stand_in(chunks[i + 1][0]) if chunk[-1] == "." else "X"
                words += self._split_chunk("X" if i else "", chunk, after)
        return words

    def _split_between(self, before: str, text: str, after: str) -> list[str]:
        words: list[str] = self._moses.tokenize(f"{before} {text} {after}", escape=False)
        words = words[len(before) : len(words) - len(after)]
        if "".join(words) != text.replace(" ", ""):  # Moses rewrites its own placeholder, DOTMULTI
            return text.split()
        end = 0
        for i, word in enumerate(words):
            if text[end] == " ":
                end += 1
            elif i and word[0].isalnum():  # the mark goes on the punctuation, so a word has one form
                words[i - 1] += JOIN
            elif i:
                words[i] = JOIN + word
            end += len(word)
        return words


def _stand_in(character: str) -> str:
    """A character that Moses treats alike after a full stop, so that more chunks share a cache entry."""
    if not character.isascii():
        return character
    return "x" if character.islower() else "0" if character.isdigit() else "X"


class Jieba:
    def __init__(self) -> None:
        import jieba

        # Built in memory: jieba's own cache is one file in the temporary folder, shared by all users.
        self._jieba = jieba.Tokenizer()
        self._jieba.FREQ, self._jieba.total = self._jieba.gen_pfdict(self._jieba.get_dict_file())
        self._jieba.initialized = True

    def split(self, line: str) -> list[str]:
        words: list[str] = []
        for chunk in line.split():
            first, *rest = self._jieba.cut(chunk)
            words += [SPACE + first if words else first, *rest]
        return words

    def join(self, words: Iterable[str]) -> str:
        return "".join(words).replace(JOIN, "").replace(SPACE, " ").lstrip()


@cache
def tokenizer(rules: Rules) -> Tokenizer:
    return Jieba() if rules == JIEBA else Spaces() if rules == PHRASES else Moses(rules)
