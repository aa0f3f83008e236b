"""A small lexicon, from the words that keep occurring together in pairs."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from semaug.text.modifiers import words_of

MOST_CELLS = 500_000  # pairs of words that are counted
LEAST_COUNT, LEAST_DICE = 3, 0.6
COMMONEST = 40  # words, which are left out: a span never takes the place of an article


def lexicon(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Source words, each with the target word whose Dice coefficient is highest, if that is high."""
    sources, targets, together, cells = Counter[str](), Counter[str](), Counter[tuple[str, str]](), 0
    for pair in pairs:
        left, right = (dict.fromkeys(words_of(side)) for side in pair)
        sources.update(left.keys())
        targets.update(right.keys())
        together.update(product(left, right))
        if (cells := cells + len(left) * len(right)) > MOST_CELLS:
            break
    common = dict(sources.most_common(min(COMMONEST, len(sources) // 10)))
    scored = [(2 * n / (sources[a] + targets[b]), a, b) for (a, b), n in together.items() if n >= LEAST_COUNT]
    return {source: target for dice, source, target in sorted(scored) if dice >= LEAST_DICE and source not in common}
