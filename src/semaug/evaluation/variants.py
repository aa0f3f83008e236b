"""Quality and diversity of several translations of each line, by a model or by people."""

from collections.abc import Sequence
from itertools import combinations, permutations, zip_longest
from statistics import fmean

from rapidfuzz.distance.Levenshtein import distance

from semaug.evaluation.metrics import words
from semaug.evaluation.scores import scored

Groups = Sequence[Sequence[str]]  # for each line, its translations


def of_model(groups: Groups, references: Groups, language: str) -> dict[str, float | None]:
    whole = [(one, known) for group, known in zip(groups, references, strict=True) for one in group]
    return {"bleu": _bleu(whole, language), **_measure(groups, references, language)}


def of_translators(references: Groups, language: str) -> dict[str, float | None] | None:
    """On the lines that have several references, if there are any."""
    several = [known for known in references if len(known) > 1]
    return {"bleu": None, **_measure(several, several, language)} if several else None


def _measure(groups: Groups, references: Groups, language: str) -> dict[str, float | None]:
    """A translator cannot be scored against their own reference. For a fair comparison a model loses one too."""
    one_out = [
        (one, [other for j, other in enumerate(known) if j != i % len(known)])
        for group, known in zip(groups, references, strict=True)
        for i, one in enumerate(group)
        if len(known) > 1
    ]
    split = [[words(one, language) for one in group] for group in groups]
    return {
        "bleu_one_out": _bleu(one_out, language),
        "pairwise_bleu": _bleu([(one, [other]) for group in groups for one, other in permutations(group, 2)], language),
        "edit_distance": fmean(distance(*pair) for group in split for pair in combinations(group, 2)),
        "distinct": fmean(len(set(group)) / len(group) for group in groups),
    }


def _bleu(lines: Sequence[tuple[str, Sequence[str]]], language: str) -> float | None:
    if not lines:
        return None
    hypotheses, references = zip(*lines, strict=True)
    return float(scored(hypotheses, list(zip_longest(*references)), language, ["bleu"]).scores["bleu"])
