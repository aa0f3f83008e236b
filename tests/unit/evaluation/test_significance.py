"""The test behind the verdict, on simulated runs whose true gain is known."""

import numpy as np
import pytest

from semaug.evaluation.scores import scored
from semaug.evaluation.significance import Bootstrap, bootstrap, compare

LINES, RESAMPLES, TRIALS = 100, 200, 400
WEIGHTS = np.random.default_rng(0).multinomial(LINES, np.full(LINES, 1 / LINES), RESAMPLES) / LINES


def share_called(seeds, paired=False, gain=0.0, start=0.0, training=0.0, system=0.0, luck=0.3):
    """A run's score is here the mean of its lines'. The arguments are standard deviations of that score.

    They are those of a starting point, of further training, of a system's fit to these lines, and of a run's.
    """
    rng, called = np.random.default_rng(1), 0
    for _ in range(TRIALS):
        starts, sides = rng.normal(0, start, (2, seeds, 1)), []
        for side in (0, 1):
            lines = rng.normal(0, system, LINES) + rng.normal(0, luck, (seeds, LINES))
            lines = lines * LINES**0.5 + starts[0 if paired else side] + rng.normal(side * gain, training, (seeds, 1))
            sides.append([Bootstrap(run.mean(), WEIGHTS @ run, LINES) for run in lines])
        called += compare(sides[1], sides[0], paired).significant
    return called / TRIALS


@pytest.mark.parametrize("seeds", [2, 3])
@pytest.mark.parametrize("paired", [False, True])
def test_about_one_in_twenty_equal_systems_is_called_different_however_much_seeds_vary(seeds, paired):
    assert 0.02 < share_called(seeds, paired, start=2, training=1) < 0.08


def test_more_seeds_do_not_average_away_the_choice_of_lines():
    assert 0.02 < share_called(10, system=0.5) < 0.08


@pytest.mark.parametrize(("paired", "start"), [(False, 0.2), (True, 3)])
def test_three_seeds_find_a_gain_of_two_points(paired, start):
    assert share_called(3, paired, gain=2, start=start, system=0.2, luck=0.25) > 0.8


def run(right, lines=40, metric="bleu"):
    references = [f"das ist der Satz Nummer {i} hier" for i in range(lines)]
    found = scored(references[:right] + ["das war nichts"] * (lines - right), [references], "de", [metric])
    resampled = bootstrap(found.statistics[metric], metric)
    assert resampled.score == pytest.approx(found.scores[metric])
    return resampled


@pytest.mark.parametrize("metric", ["bleu", "chrf", "mteval_v11b"])
def test_one_seed_has_a_margin_for_the_lines_and_no_p(metric):
    found = compare([run(35, metric=metric)], [run(10, metric=metric)], paired=True)
    assert found.gain > found.lines_margin > 0
    assert (found.p, found.margin, found.significant) == (None, None, False)


def test_copies_of_a_run_are_no_evidence_about_other_lines():
    ours, theirs = run(22), run(20)
    found = compare(3 * [ours], 3 * [theirs], paired=False)
    assert found.margin == pytest.approx(compare([ours], [theirs], paired=False).lines_margin, rel=0.02)
    assert not found.significant
    assert compare(3 * [ours], 3 * [ours], paired=False).p == 1


@pytest.mark.parametrize("lines", [1, 3])
def test_a_handful_of_lines_proves_nothing(lines):
    assert not compare(3 * [run(lines, lines)], 3 * [run(0, lines)], paired=True).significant


@pytest.mark.parametrize(("seeds", "quantile"), [(2, 4.303), (3, 2.776)])
def test_without_noise_from_the_lines_the_margin_is_students(seeds, quantile):
    scores = np.array([20.0, 21.0, 23.0][:seeds])
    ours, theirs = ([Bootstrap(score, np.full(9, score), 10**9) for score in side] for side in (scores, 0 * scores))
    expected = quantile * scores.std(ddof=1) / seeds**0.5
    assert compare(ours, theirs, paired=False).margin == pytest.approx(expected, rel=0.04)
