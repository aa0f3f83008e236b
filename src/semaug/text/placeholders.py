"""Placeholders: ids after a codec's own, which a model has learnt to copy. In text, each is a private character."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import regex

from semaug.text.codec import Codec

COUNT = 8  # that a new model gets
FIRST = 0xF0000
MARK = regex.compile("([\U000f0000-\U000ffffd])")


def mark(number: int) -> str:
    return chr(FIRST + number)


class Placeholders:
    """A codec for text with marks. The text beside one is coded as it would be beside a word."""

    def __init__(self, codec: Codec) -> None:
        self._codec, self._first = codec, len(codec)

    def encode(self, text: str) -> list[int]:
        first, *rest = MARK.split(text)
        ids = self._codec.encode(first)
        for marked, run in zip(rest[::2], rest[1::2], strict=True):
            word, anchor = self._anchor
            attached = self._codec.encode(word + run) if run[:1].strip() and not run[0].isalnum() else []
            ids += [self._first + ord(marked) - FIRST]
            ids += (
                attached[len(anchor) :] if attached and attached[: len(anchor)] == anchor else self._codec.encode(run)
            )
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        if max(ids, default=0) < self._first:
            return self._codec.decode(ids)
        word, anchor = self._anchor
        text, runs = "", [(is_mark, list(run)) for is_mark, run in groupby(ids, lambda i: i >= self._first)]
        for number, (is_mark, run) in enumerate(runs):
            if is_mark:
                text += " ".join(mark(i - self._first) for i in run)
                continue
            before, after = number > 0, number + 1 < len(runs)
            between = self._codec.decode(anchor * before + run + anchor * after)
            text += between[len(word) * before : len(between) - len(word) * after]
        return text

    @cached_property
    def _anchor(self) -> tuple[str, list[int]]:
        """A word of one piece, and its ids."""
        words = (self._codec.decode([i]) for i in range(self._first))
        found = ((word, self._codec.encode(word)) for word in words if word.isalpha())
        return next(((word, ids) for word, ids in found if len(ids) == 1), ("", []))
