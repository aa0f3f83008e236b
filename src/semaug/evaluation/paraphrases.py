"""Real paraphrases, which are the sources of one target, and how alike a system translates them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from semaug.data.prepared import Prepared

MOST_SOURCES = 20  # of one group


class Group(NamedTuple):
    target: str
    sources: list[str]


def validation_groups(prepared: Prepared) -> list[Group]:
    """All of them, the largest first."""
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for source, target in zip(prepared.valid(0), prepared.valid(1), strict=True):
        if source.strip() and target.strip():
            sources[target][source] = None
    groups = [Group(target, list(found)[:MOST_SOURCES]) for target, found in sources.items() if len(found) > 1]
    return sorted(groups, key=lambda group: -len(group.sources))


def training_groups(prepared: Prepared, most: int) -> list[Group]:
    """The largest first."""
    hashes = prepared.hashes[:, 1]
    repeated = np.sort(hashes)
    repeated, copies = np.unique(repeated[1:][repeated[1:] == repeated[:-1]], return_counts=True)
    largest = repeated[np.argsort(-copies, kind="stable")[:most]]
    members = np.flatnonzero(np.isin(hashes, largest))
    codecs, groups = [prepared.codec(0), prepared.codec(1)], []
    for target in largest:
        pairs = members[hashes[members] == target][:MOST_SOURCES]
        sources, targets = (
            list(map(codecs[side].decode, prepared.train(side).take(pairs).tolist())) for side in (0, 1)
        )
        groups.append(Group(targets[0], list(dict.fromkeys(sources))))
    return [group for group in groups if len(group.sources) > 1]


def consistency(translations: Sequence[Sequence[str]]) -> dict[str, float]:
    """Between two translations of a group: their mean chrF, and how often they are the same. Groups count equally."""
    chrf, groups = CHRF(), [list(permutations(group, 2)) for group in translations]
    return {
        "chrf": fmean(fmean(chrf.sentence_score(one, [other]).score for one, other in pairs) for pairs in groups),
        "identical": fmean(fmean(one == other for one, other in pairs) for pairs in groups),
    }
