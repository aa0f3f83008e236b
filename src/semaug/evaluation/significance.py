"""The significance of a gain, against both kinds of chance: the seeds of training and the lines of the test set.

The gain's error is the sum of two parts, as in the Behrens-Fisher test. The seeds' part follows Student's t, since its
size is estimated from a few runs. The lines' part is normal, and its size comes from the paired bootstrap.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semaug.evaluation.metrics import score_of
from semaug.settings.section import merit

LEVEL = 0.05
RESAMPLES = 1_000
DRAWS = 40_000  # from the distribution of the error, which has no closed form
# Pairing removes the variance of a shared start but halves the degrees of freedom, so the better of the two tests
# counts. They mostly agree: this factor on p keeps their joint level near 5%, where Bonferroni's 2 would overshoot.
BETTER_OF_TWO = 1.5

Floats = NDArray[np.float64]


class Bootstrap(NamedTuple):
    """One run's score on a test set, and its scores on resamples of the lines. An error rate is negated."""

    score: float
    resampled: Floats
    lines: int


class Difference(NamedTuple):
    """A gain, with the half-widths of its 95% intervals. It is above zero for the better system, whatever the metric.

    One seed gives neither `margin` nor `p`.
    """

    gains: list[float]  # each seed against the same seed
    lines_margin: float  # for these very models, on other lines of the same kind
    margin: float | None = None  # for other seeds too
    p: float | None = None

    @property
    def gain(self) -> float:
        return float(np.mean(self.gains))

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def untested(self) -> "Difference":
        """The same without p, for text that a model has seen: no gain there says anything of new text."""
        return self._replace(margin=None, p=None)


def bootstrap(statistics: Sequence[Sequence[float]], metric: str) -> Bootstrap:
    """From the statistics of each line. All runs on one test set get the same resamples."""
    lines, rng = np.array(statistics, float), np.random.default_rng(0)
    counts = (np.bincount(rng.integers(len(lines), size=len(lines)), minlength=len(lines)) for _ in range(RESAMPLES))
    totals = np.array([lines.sum(0), *(count @ lines for count in counts)])
    scores = [merit(score_of(total, metric), metric) for total in totals.tolist()]
    return Bootstrap(scores[0], np.array(scores[1:]), len(lines))


def compare(system: Sequence[Bootstrap], rival: Sequence[Bootstrap], paired: bool) -> Difference:
    """Each has a run for each seed. They are `paired` if the two runs of a seed share their starting point.

    Systems with unequal numbers of seeds are compared by their means, as if each had one.
    """
    if len(system) != len(rival):
        return compare([_mean(system)], [_mean(rival)], paired=False)
    ours, theirs = (np.array([run.score for run in runs]) for runs in (system, rival))
    gains, seeds = ours - theirs, len(system)
    resampled = np.array([one.resampled - other.resampled for one, other in zip(system, rival, strict=True)])
    # The bootstrap's variance is about the observed gain. About a gain of zero it is larger by this, which
    # keeps a handful of lines from proving anything.
    off_centre = gains.mean() ** 2 / system[0].lines
    lines_margin = _margin(np.sqrt(resampled.mean(0).var() + off_centre) * _draws(1)[0])
    if seeds == 1:
        return Difference(gains.tolist(), lines_margin)

    # One run's luck with the lines is already in the spread of the seeds. Only what they have in common is added.
    common = max(0, np.cov(resampled)[np.triu_indices(seeds, 1)].mean()) + off_centre
    estimates = [(ours.var(ddof=1) + theirs.var(ddof=1), 2 * (seeds - 1))]  # each a variance and its degrees of freedom
    if paired:
        estimates.append((gains.var(ddof=1), seeds - 1))
    errors = [
        np.sqrt(common) * normal + np.sqrt(variance / seeds) * student
        for variance, freedom in estimates
        for normal, student in [_draws(freedom)]
    ]
    correction = BETTER_OF_TWO if paired else 1
    margin = min(_margin(one, LEVEL / correction) for one in errors)
    p = min(1, *(correction * p_value(gains.mean(), one) for one in errors))
    return Difference(gains.tolist(), lines_margin, margin, p)


def p_value(gain: float, errors: Floats) -> float:
    """Two-sided, from draws of the gain's error."""
    return float((np.count_nonzero(abs(errors) >= abs(gain)) + 1) / (len(errors) + 1))


def _mean(runs: Sequence[Bootstrap]) -> Bootstrap:
    scores, resampled, lines = zip(*runs, strict=True)
    return Bootstrap(float(np.mean(scores)), np.mean(resampled, 0), lines[0])


def _margin(errors: Floats, level: float = LEVEL) -> float:
    return float(np.quantile(abs(errors), 1 - level))


@cache
def _draws(freedom: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    return rng.standard_normal(DRAWS), rng.standard_t(freedom, DRAWS)
