"""Byte-pair encoding of marked words, by subword-nmt. JOIN takes the place of its `@@`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from heapq import heappop, heappush
from itertools import pairwise

from subword_nmt.apply_bpe import encode

from semaug.errors import SemaugError
from semaug.text.tokenizers import JOIN, MARKS

HEADER = "#version: 0.2\n"


def learn_codes(counts: Mapping[str, int], merges: int, earlier: str = HEADER) -> str:
    """The codes file that `subword-nmt learn-bpe` writes. It has fewer merges if no more pairs occur twice.

    Learning goes on from the `earlier` codes. The library counts and merges. Only its search for the commonest pair, a
    scan that takes most of its time, is a heap here.
    """
    from subword_nmt.learn_bpe import get_pair_statistics, replace_pair, update_pair_statistics

    bare: Counter[str] = Counter()
    for word, count in counts.items():
        bare[word.strip(MARKS)] += count
    split: Callable[[str], tuple[str, ...]] = tuple if earlier == HEADER else Subwords(earlier).symbols
    words = [((*parts[:-1], parts[-1] + "</w>"), n) for parts, n in zip(map(split, bare), bare.values(), strict=True)]
    frequencies, places = get_pair_statistics(words)
    descending = cache(lambda symbol: (*(-ord(character) for character in symbol), 1))
    heap: list[tuple[int, object, object, tuple[str, str]]] = []

    def offer(pairs: Iterable[tuple[str, str]]) -> None:
        for pair in pairs:
            if frequencies[pair] >= 2:  # of equals, the library takes the last in alphabetical order
                heappush(heap, (-frequencies[pair], descending(pair[0]), descending(pair[1]), pair))

    offer(frequencies)
    codes: list[str] = []
    while heap and len(codes) < merges:
        frequency, _, _, pair = heappop(heap)
        if -frequency != frequencies[pair]:  # it has become rarer since
            offer([pair])
            continue
        codes.append(f"{pair[0]} {pair[1]}\n")
        changes, merged = replace_pair(pair, words, places), "".join(pair)
        update_pair_statistics(pair, changes, frequencies, places)
        frequencies[pair] = 0
        offer({new for _, word, _, _ in changes for new in pairwise(word) if merged in new})
    return earlier + "".join(codes)


def parse_codes(lines: Iterable[str], name: str) -> str:
    """Codes as subword-nmt writes them, or as fastBPE does: without the header, and with a count on each line."""
    rows = [(number, line.strip(" ").split(" ")) for number, line in enumerate(lines, 1) if line.strip(" ")]
    headed = bool(rows) and rows[0][1] == HEADER.split()
    for number, cells in rows[headed:]:
        if not (len(cells) == 2 if headed else len(cells) == 3 and cells[2].isdigit()):
            raise SemaugError(
                f"{name}, line {number}: expected BPE codes, either subword-nmt's, which begin with "
                f"'{HEADER.strip()}' and have two symbols a line, or fastBPE's, which have a count after them"
            )
    return HEADER + "".join(f"{cells[0]} {cells[1]}\n" for _, cells in rows[headed:])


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

    def symbols(self, bare: str, known: Collection[str] | None = None) -> tuple[str, ...]:
        """The parts of a word, without marks."""
        return tuple(encode(bare, self._ranks, self._halves, known, JOIN, (0, 2), {}))

    def _split(self, bare: str, before: str, after: str, known: Collection[str] | None) -> list[str]:
        *inner, last = self.symbols(bare, known)
        pieces = [piece + JOIN for piece in inner] + [last + after]
        pieces[0] = before + pieces[0]
        return pieces
