"""The verdict: the few sentences that open the report, and that end a run in the terminal."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from semaug.evaluation.significance import Difference
from semaug.jobs.report import Report
from semaug.reporting import advice, analyses
from semaug.reporting.comparisons import searches
from semaug.reporting.entries import Entry, TestSet, difference, leader, overlap, winner
from semaug.reporting.rendering import p_text
from semaug.settings.section import ERROR_RATES, METRIC_NAMES, merit
from semaug.store.paths import RESULTS
from semaug.store.records import record
from semaug.units import duration

ONE_SEED = "One seed cannot show which system is better: training again gives other scores."


class Statement(NamedTuple):
    text: str
    warning: bool = False


class Verdict(NamedTuple):
    """What was found, and what to do next."""

    statements: list[Statement]
    steps: Sequence[str] = ()
    challenger: Entry | None = None  # the system that it measures against the baseline

    @property
    def text(self) -> str:
        steps = ["Next steps:", *(f"- {step}" for step in self.steps)] if self.steps else []
        return "".join(f"{line}\n" for line in [*(statement.text for statement in self.statements), *steps])


def verdict(job: Report, entries: Sequence[Entry], base: Entry | None) -> Verdict:
    """The challenger is chosen on validation data, so that its test scores are not the luckiest of several."""
    if base is None:
        return Verdict(
            [Statement("No system was trained, so there is nothing to compare.")], list(advice.cleaning(job))
        )
    metric = job.metrics[0]
    equal = next((entry for entry in entries if entry.name == job.equal_cost and entry is not base), None)
    others = [entry for entry in entries if entry not in (base, equal)]
    best = leader(others, metric) if others else equal
    judged = [best, base] if best else [base]
    said = [Statement(_choice(best, base, metric)), *_overlap(judged, None)]
    for test in base.first.evaluated:
        scores = " and ".join(f"{entry.name} has {entry.score(test, metric).mean:.1f}" for entry in judged)
        text = f"On {test}, {scores} {METRIC_NAMES[metric]}, with {searches(judged)}."
        if best and overlap(judged, test).held_out:
            text += " " + judgement(best.name, difference(best, base, test, metric))
        said += [Statement(text), *_overlap(judged, test)]
        if best and equal and best is not equal and overlap([best, equal], test).held_out:
            times = f"{duration(equal.cost())} against {duration(best.cost())}"
            text = f"{equal.name}, made in {times}, has {equal.score(test, metric).mean:.1f}."
            said.append(Statement(f"{text} {judgement(best.name, difference(best, equal, test, metric))}"))
        said += _untuned(job, base, test, metric)
    if best and best.first.unaided and best.method and _gain(best, base, metric) > 0:
        said.append(_origin(best, base, metric))
    if best and len(best.runs) == 1:
        said.append(Statement(ONE_SEED, warning=True))
    if best and not (equal and best.first.system == "semaug"):
        said.append(_cost(best, base))
    if dead := [latent["system"] for latent in analyses.latents(entries) if not latent["alive"]]:
        meaning = "that summary of a sentence's meaning does not work as the paper intends"
        said.append(Statement(f"The SCN's latent is not alive in {', '.join(dead)}: {meaning}."))
    said.append(Statement(f"The best model is {winner(entries, metric).title}: {RESULTS / job.name}/models/best"))
    return Verdict(said, advice.steps(job, entries, base, best), best)


def judgement(name: str, found: Difference) -> str:
    gain = found.gain
    lead = f"{name} is {abs(gain):.2f} {'ahead' if gain > 0 else 'behind'}" if round(gain, 2) else "They are level"
    if found.p is None or found.margin is None:
        return f"{lead}, give or take {found.lines_margin:.2f} for the choice of test lines alone."
    meaning = f"That {'gain' if gain > 0 else 'loss'} is more than noise" if found.significant else "That may be noise"
    return f"{lead}, give or take {found.margin:.2f}. {meaning}: p = {p_text(found.p)} over {len(found.gains)} seeds."


def unit(metric: str) -> str:
    return METRIC_NAMES[metric] + " (lower is better)" * (metric in ERROR_RATES)


def _gain(best: Entry, base: Entry, metric: str) -> float:
    return merit(best.score(None, metric).mean - base.score(None, metric).mean, metric)


def _choice(best: Entry | None, base: Entry, metric: str) -> str:
    name, theirs = unit(metric), base.score(None, metric).mean
    if best is None:
        return f"{base.name} is the only system. It has {theirs:.1f} {name} on validation data."
    ours = best.score(None, metric).mean
    if _gain(best, base, metric) > 0:
        return f"{best.name} scores best on validation data: {ours:.1f} {name}, against {theirs:.1f} for {base.name}."
    return (
        f"Nothing beats {base.name} on validation data, where it has {theirs:.1f} {name}. "
        f"The nearest is {best.name}, with {ours:.1f}."
    )


def _untuned(job: Report, base: Entry, test: str, metric: str) -> Iterator[Statement]:
    if job.untuned:
        untuned = fmean(record(seed[test]).results[metric] for seed in job.untuned)
        if merit(round(untuned, 1) - round(base.score(test, metric).mean, 1), metric) > 0:
            yield Statement(f"On {test}, {base.name} is worse than its starting point's {untuned:.1f}.", warning=True)


def _origin(best: Entry, base: Entry, metric: str) -> Statement:
    """A gain in two parts, between which stands the recipe's best model that has seen no synthetic pair."""
    synthetic = advice.synthetic_gain(best, metric)
    training = _gain(best, base, metric) - synthetic
    first, second = (
        f"{'gain' if round(part, 1) >= 0 else 'lose'}{s} {abs(part):.1f}"
        for part, s in ((training, "s"), (synthetic, ""))
    )
    parts = f"{best.name}'s training on the real pairs {first}, and its synthetic pairs {second}"
    return Statement(f"Against {base.name} on validation data, {parts}.")


def _overlap(entries: Sequence[Entry], test: TestSet) -> Iterator[Statement]:
    if warning := overlap(entries, test).warning:
        yield Statement(warning, warning=True)


def _cost(best: Entry, base: Entry) -> Statement:
    took = f"{best.name} took {duration(best.cost())} to make and {base.name} {duration(base.cost())}"
    updates = f"{best.updates:,} updates{' in this direction' * best.first.both_directions}"
    if best.updates == base.updates:
        return Statement(f"{took}, for the same {updates}.")
    unequal = f"for {updates} against {base.updates:,}, so the comparison is not at equal updates"
    return Statement(f"{took}, {unequal}.", warning=True)
