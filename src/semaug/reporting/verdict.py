"""The verdict: the few sentences that open the report, and that end a run in the terminal."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from semaug.evaluation.significance import Difference
from semaug.jobs.report import Report
from semaug.reporting import analyses
from semaug.reporting.entries import Entry, TestSet, difference, leader, overlap, winner
from semaug.reporting.rendering import p_text
from semaug.settings.section import METRIC_NAMES
from semaug.store.paths import RESULTS
from semaug.store.records import record
from semaug.units import duration


class Statement(NamedTuple):
    text: str
    warning: bool = False


def verdict(job: Report, entries: Sequence[Entry], base: Entry | None) -> list[Statement]:
    """The challenger is chosen on validation data, so that its test scores are not the luckiest of several."""
    if base is None:
        return [Statement("No system was trained, so there is nothing to compare.")]
    metric = job.metrics[0]
    equal = next((entry for entry in entries if entry.name == job.equal_cost and entry is not base), None)
    others = [entry for entry in entries if entry not in (base, equal)]
    best = leader(others, metric) if others else equal
    judged = [best, base] if best else [base]
    said = [Statement(_choice(best, base, metric)), *_overlap(judged, None)]
    for test in base.first.evaluated:
        scores = " and ".join(f"{entry.name} has {entry.score(test, metric).mean:.1f}" for entry in judged)
        text = f"On {test}, {scores} {METRIC_NAMES[metric]}."
        if best and overlap(judged, test).held_out:
            text += " " + _judgement(best.name, difference(best, base, test, metric))
        said += [Statement(text), *_overlap(judged, test)]
        if best and equal and best is not equal and overlap([best, equal], test).held_out:
            times = f"{duration(equal.cost())} against {duration(best.cost())}"
            text = f"{equal.name}, made in {times}, has {equal.score(test, metric).mean:.1f}."
            said.append(Statement(f"{text} {_judgement(best.name, difference(best, equal, test, metric))}"))
        untuned = fmean([record(seed[test]).results[metric] for seed in job.untuned] or [0])
        if round(untuned, 1) > round(base.score(test, metric).mean, 1):
            said.append(Statement(f"On {test}, {base.name} is below its starting point's {untuned:.1f}.", warning=True))
    if best and best.first.unaided and best.method:
        said.append(_origin(best, base, metric))
    if best and len(best.runs) == 1:
        advice = "One seed cannot show which system is better: training again gives other scores."
        said.append(Statement(f"{advice} Set seeds: [1, 2, 3] to find out.", warning=True))
    if best and not (equal and best.first.system == "semaug"):
        said.append(_cost(best, base, advise=best.first.system == "semaug" and not job.equal_cost))
    if dead := [latent["system"] for latent in analyses.latents(entries) if not latent["alive"]]:
        said.append(Statement(f"The SCN's latent is not alive in {', '.join(dead)}. The report has the measurements."))
    said.append(Statement(f"The best model is {winner(entries, metric).title}: {RESULTS / job.name}/models/best"))
    return said


def _choice(best: Entry | None, base: Entry, metric: str) -> str:
    name, theirs = METRIC_NAMES[metric], base.score(None, metric).mean
    if best is None:
        return f"{base.name} is the only system. It has {theirs:.1f} {name} on validation data."
    ours = best.score(None, metric).mean
    if ours > theirs:
        return (
            f"{best.name} scores highest on validation data: {ours:.1f} {name}, against {theirs:.1f} for {base.name}."
        )
    return (
        f"Nothing scores above {base.name} on validation data, where it has {theirs:.1f} {name}. "
        f"The nearest is {best.name}, with {ours:.1f}."
    )


def _judgement(name: str, found: Difference) -> str:
    gain = found.gain
    lead = f"{name} is {abs(gain):.2f} {'ahead' if gain > 0 else 'behind'}" if round(gain, 2) else "They are level"
    if found.p is None or found.margin is None:
        return f"{lead}, give or take {found.lines_margin:.2f} for the choice of test lines alone."
    meaning = "That is more than noise" if found.significant else "That may be noise"
    return f"{lead}, give or take {found.margin:.2f}. {meaning}: p = {p_text(found.p)} over {len(found.gains)} seeds."


def _origin(best: Entry, base: Entry, metric: str) -> Statement:
    """The gain in two parts, between which stands the recipe's best model that has seen no synthetic pair."""
    unaided = fmean(max(record(path).results[metric] for path in run.unaided.values()) for run in best.runs)
    training, synthetic = unaided - base.score(None, metric).mean, best.score(None, metric).mean - unaided
    parts = f"{training:+.1f} comes from its training on the real pairs, and {synthetic:+.1f} from synthetic pairs"
    return Statement(f"Of {best.name}'s gain on validation data, {parts}.")


def _overlap(entries: Sequence[Entry], test: TestSet) -> Iterator[Statement]:
    if warning := overlap(entries, test).warning:
        yield Statement(warning, warning=True)


def _cost(best: Entry, base: Entry, advise: bool) -> Statement:
    took = f"{best.name} took {duration(best.cost())} to make and {base.name} {duration(base.cost())}"
    if best.updates == base.updates:
        return Statement(
            f"{took}, for the same {best.updates:,} updates{' in this direction' * best.first.both_directions}."
        )
    unequal = f"for {best.updates:,} updates against {base.updates:,}, so the comparison is not at equal updates"
    advice = " Add the system baseline-equal-cost to see what that alone gives." * advise
    return Statement(f"{took}, {unequal}.{advice}", warning=True)
