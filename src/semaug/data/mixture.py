"""The parts that a training draws on, from the real pairs and synthetic ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from semaug.data.batches import Part
from semaug.data.pairs import Pairs
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints


def parts(
    prepared: Prepared,
    side: int,
    synthetic: Sequence[Pairs],
    shares: Sequence[float] | None,
    real_share: float,
    scn: bool,
    kept: Ints | None = None,
) -> list[Part]:
    """The parts for a model that reads `side`.

    With `shares`, each of `synthetic` is a part. Without, a synthetic source of a real pair's target joins that
    pair, and the others fill what `real_share` leaves. Under the SCN it joins that pair either way.
    If a filter has `kept` some of the real pairs, only those are visited.
    """
    source, target = prepared.train(side), prepared.train(1 - side)
    joining = [pairs for pairs in synthetic if pairs.side == side and len(pairs.matches) and (scn or not shares)]
    paraphrases = reduce(add, (pairs.written.take(pairs.matches) for pairs in joining)) if joining else None
    real = [
        Part(
            source.span(a, b), target.span(a, b), paraphrases and paraphrases.take(np.arange(a, b)), weight, reads=side
        )
        for a, b, weight in prepared.spans
    ]
    if kept is not None:
        spans = [kept[slice(*kept.searchsorted([a, b]))] - a for a, b, _ in prepared.spans]
        real = [replace(part, kept=own) for part, own in zip(real, spans, strict=True) if len(own)]
    apart = [_part(pairs, side, unmatched=not shares and pairs in joining) for pairs in synthetic]
    lines, visits = sum(len(part.given) for part in apart), sum(part.visits for part in real)
    if not shares:  # a few strays of a corpus that joins must not get the share of a whole one
        weight = visits * (1 - real_share) / real_share / max(1, lines)
        fractions = [len(part.given) / len(pairs.given) for part, pairs in zip(apart, synthetic, strict=True)]
        return real + [replace(part, weight=weight * rest) for part, rest in zip(apart, fractions, strict=True) if rest]
    epoch = visits / real_share if real_share else lines
    weighted = [
        replace(part, weight=epoch * share / len(part.given)) for part, share in zip(apart, shares, strict=True)
    ]
    return real * bool(real_share) + weighted


def _part(pairs: Pairs, side: int, unmatched: bool) -> Part:
    given, written = pairs.given, pairs.written
    if unmatched:
        rest = np.setdiff1d(np.arange(len(given)), pairs.matches)
        given, written = given.take(rest), written.take(rest)
    return Part(None, given, written, writes_targets=pairs.side != side, reads=side)
