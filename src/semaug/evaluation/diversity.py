"""Quality and diversity of synthetic sources: Table 5 of Wei et al. (2020)."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import TypedDict

from rapidfuzz.distance.Levenshtein import distance

from semaug.evaluation.metrics import words
from semaug.evaluation.scores import corpus_bleu


class Diversity(TypedDict):
    bleu: float  # over all samples, each a hypothesis for its real source
    syn_real: float  # mean edit distance in words between a sample and its real source
    syn_syn: float | None  # the same between two samples of one target, if there are two


def diversity(samples: Sequence[Sequence[str]], real: Sequence[str], language: str) -> Diversity:
    groups = [[words(sample, language) for sample in group] for group in samples]
    originals = [words(line, language) for line in real]
    to_real = [distance(one, other) for group, other in zip(groups, originals, strict=True) for one in group]
    among = [distance(one, other) for group in groups for one, other in combinations(group, 2)]
    hypotheses = [sample for group in samples for sample in group]
    references = [source for group, source in zip(samples, real, strict=True) for _ in group]
    return {
        "bleu": corpus_bleu(hypotheses, references, language),
        "syn_real": fmean(to_real),
        "syn_syn": fmean(among) if among else None,
    }
