"""Whether two systems differ by more than chance: sacreBLEU's paired randomisation test, on the mean over seeds.

Its paired bootstrap is in effect one-sided, and would call one in ten equal systems different at p < 0.05.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric, Score, Signature
from sacrebleu.significance import PairedTest

from semaug.evaluation.conventions import METRICS

TRIALS = 2_000

Lines = Sequence[Sequence[int]]  # one run's statistics for each line


def p_value(system: Sequence[Lines], rival: Sequence[Lines], metric: str, trials: int = TRIALS) -> float:
    """Each has a run for each seed. A trial swaps a line with all its seeds, which are no independent evidence."""
    joined: list[tuple[str, Any]] = [("", np.hstack(runs, dtype=float)) for runs in (rival, system)]
    metrics: dict[str, Any] = {metric: _MeanOverSeeds(METRICS[metric]("en"), len(system))}
    results: Any = PairedTest(joined, metrics, None, test_type="ar", n_samples=trials)()[1]
    theirs, ours = results["mean"]
    return 1.0 if ours.score == theirs.score else float(ours.p_value)


class _MeanOverSeeds:
    """What PairedTest asks of a metric. Its hypotheses are statistics already, the seeds' side by side."""

    def __init__(self, metric: Metric, seeds: int) -> None:
        self._metric, self._seeds, self._observed = metric, seeds, np.empty(0)

    def _extract_corpus_statistics(self, statistics: Any, _: None) -> Any:
        self._observed = statistics
        return statistics

    def _aggregate_and_compute(self, statistics: Any) -> Score:
        seeds = statistics.sum(0).reshape(self._seeds, -1).tolist()
        mean = fmean(self._metric._compute_score_from_stats(seed).score for seed in seeds)
        # sacreBLEU counts only trials that exceed the observed difference. Ties must count too, or systems that
        # differ in one line would get its lowest p.
        return Score("mean", mean * (1 - 1e-9) if statistics is self._observed else mean)

    def get_signature(self) -> Signature:
        return Signature({"num_refs": 1})
