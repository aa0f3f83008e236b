"""Byte-pair encoding of marked words, by subword-nmt. JOIN takes the place of its `@@`."""

import io
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import redirect_stderr

from subword_nmt.apply_bpe import encode

from semaug.text.tokenizers import JOIN, MARKS

HEADER = "#version: 0.2\n"


def learn_codes(counts: Mapping[str, int], merges: int) -> str:
    """The text of a subword-nmt codes file. It has fewer merges if no more pairs occur twice."""
    from subword_nmt.learn_bpe import learn_bpe

    bare: Counter[str] = Counter()
    for word, count in counts.items():
        bare[word.strip(MARKS)] += count
    if all(len(word) == 1 for word in bare):  # learn_bpe needs a pair
        return HEADER
    codes = io.StringIO()
    with redirect_stderr(io.StringIO()):  # its progress bar cannot be turned off
        learn_bpe((f"{word} {count}" for word, count in bare.items()), codes, merges, is_dict=True)
    return codes.getvalue()


class Subwords:
    """Splits words by `codes`. Given the `known` pieces, it undoes merges that lead to others."""

    def __init__(self, codes: str, known: Collection[str] = ()) -> None:
        merges = [tuple(line.split(" ")) for line in codes.split("\n")[1:-1]]
        self._ranks = {merge: rank for rank, merge in reversed(list(enumerate(merges)))}
        self._halves = {"".join(merge): merge for merge in merges}
        self._known = known

    def split(self, word: str) -> list[str]:
        bare = word.strip(MARKS)
        before, _, after = word.partition(bare)
        pieces = self._split(bare, before, after, None)
        if self._known and not all(piece in self._known for piece in pieces):
            return self._split(bare, before, after, self._known)
        return pieces

    def _split(self, bare: str, before: str, after: str, known: Collection[str] | None) -> list[str]:
        *inner, last = encode(bare, self._ranks, self._halves, known, JOIN, (0, 2), {})
        pieces = [piece + JOIN for piece in inner] + [last + after]
        pieces[0] = before + pieces[0]
        return pieces
