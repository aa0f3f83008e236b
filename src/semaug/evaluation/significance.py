"""Whether two systems differ by more than chance: sacreBLEU's paired bootstrap, on the mean over seeds."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric, Score, Signature
from sacrebleu.significance import PairedTest

from semaug.evaluation.conventions import METRICS

Lines = Sequence[Sequence[int]]  # one run's statistics for each line


def p_value(system: Sequence[Lines], rival: Sequence[Lines], metric: str) -> float:
    """Each has a run for each seed. A resample takes a line with all its seeds, which are no independent evidence."""
    joined: list[tuple[str, Any]] = [(name, np.hstack(runs)) for name, runs in (("rival", rival), ("system", system))]
    metrics: dict[str, Any] = {metric: _MeanOverSeeds(METRICS[metric]("en"), len(system))}
    _, results = PairedTest(joined, metrics, None, test_type="bs")()
    theirs, ours = results["mean"]
    assert not isinstance(theirs, str)
    assert not isinstance(ours, str)
    assert ours.p_value is not None
    return 1.0 if ours.score == theirs.score else ours.p_value  # sacreBLEU gives equal systems its lowest p


class _MeanOverSeeds:
    """What PairedTest asks of a metric. Its hypotheses are statistics already, the seeds' side by side."""

    def __init__(self, metric: Metric, seeds: int) -> None:
        self._metric, self._seeds = metric, seeds

    def _extract_corpus_statistics(self, statistics: Any, _: None) -> Any:
        return statistics

    def _aggregate_and_compute(self, statistics: Any) -> Score:
        return self._compute_score_from_stats(statistics.sum(0))

    def _compute_score_from_stats(self, sums: Any) -> Score:
        seeds = sums.reshape(self._seeds, -1).tolist()
        return Score("mean", fmean(self._metric._compute_score_from_stats(seed).score for seed in seeds))

    def get_signature(self) -> Signature:
        return Signature({"num_refs": 1})
