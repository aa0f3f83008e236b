"""The next steps with which the verdict ends. Each follows from figures of the run, and none tunes on test data."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import yaml

from semaug.jobs.prepare import Monolingual
from semaug.jobs.report import Report
from semaug.jobs.train import Train, Trained
from semaug.reporting.entries import Entry, difference, leader, overlap, winner
from semaug.reporting.translations import length_ratio
from semaug.settings.section import METRIC_NAMES, merit
from semaug.settings.systems import CLEANING
from semaug.store.paths import RESULTS
from semaug.store.records import record, results

LATE = 0.3  # the last share of a training, in which its curve should be flat
RISING = 0.5  # points
OVERFITTING = 0.1  # nats a token, above the lowest validation loss
MUCH = 0.05  # of a corpus, for one cleaning rule
OFF_LENGTH = 0.05


def steps(job: Report, entries: Sequence[Entry], base: Entry, challenger: Entry | None) -> list[str]:
    best = leader(entries, job.metrics[0])
    found = [
        *cleaning(job),
        *_curves(job, entries),
        *_monolingual(job, entries),
        *_synthetic(job, entries),
        *_length(best),
        *(_certainty(job, challenger, base) if challenger else ()),
        *(
            f"Get a test set that is apart from the training and validation data: {seen.share:.0%} of {test} was seen."
            for test in base.first.evaluated
            if not (seen := overlap([best, base], test)).held_out
        ),
    ]
    return found or ["None follows from this run's figures."]


def synthetic_gain(entry: Entry, metric: str) -> float:
    """On validation data, over the best model of its recipe that has seen no synthetic pair."""
    unaided = [[merit(record(path).results[metric], metric) for path in run.unaided.values()] for run in entry.runs]
    return merit(entry.score(None, metric).mean, metric) - fmean(map(max, unaided))


def cleaning(job: Report) -> Iterator[str]:
    corpus = record(job.prepared).results
    shares = {cause: count / corpus["read"] for cause, count in corpus["dropped"].items()}
    if much := [f"{share:.0%} as {cause}" for cause, share in shares.items() if share >= MUCH]:
        where = f"Read {RESULTS / job.name}/cleaning/dropped.tsv.gz"
        yield f"Check the cleaning, which dropped {' and '.join(much)}. {where}, and relax `clean` if sound pairs went."


def _curves(job: Report, entries: Sequence[Entry]) -> Iterator[str]:
    """Of the trainings behind the best model, the one that most needs to be longer, and the one that most overfits."""
    settings, rising, overfitting = yaml.safe_load(job.settings), [], []
    for path in winner(entries, job.metrics[0]).made_from:
        if path.parent.name != Train.stage:
            continue
        trained, asked = results(path, Trained), record(path).settings
        metric, history = asked["training"].get("metric") or "bleu", trained.history
        early = [one for one in history if one["update"] <= (1 - LATE) * trained.updates]
        if not early or trained.label.startswith(f"{CLEANING.name}/"):  # a judge is meant to stop early
            continue
        before = max(early, key=lambda one: merit(one[metric], metric))
        losses = [one["valid_nll"] for one in history if "valid_nll" in one]
        if (rise := merit(history[-1][metric] - before[metric], metric)) >= RISING and not trained.stopped_early:
            key = "finetune" if asked["phase"] and trained.updates == settings["finetune"]["updates"] else "train"
            went = f"{before[metric]:.1f} at update {before['update']:,.0f} to {history[-1][metric]:.1f}"
            advice = f"Train longer: double {key}.updates from {settings[key]['updates']:,}."
            figures = f"greedy validation {METRIC_NAMES[metric]} went from {went} at {trained.updates:,}"
            rising.append((rise, f"{advice} The training {trained.label} was still improving: {figures}."))
        elif losses and (excess := losses[-1] - min(losses)) >= OVERFITTING:
            figures = f"its validation loss rose from {min(losses):.2f} to {losses[-1]:.2f}"
            overfitting.append(
                (excess, f"Raise model.dropout, or add data. The training {trained.label} overfits: {figures}.")
            )
    yield from (max(found)[1] for found in (rising, overfitting) if found)


def _monolingual(job: Report, entries: Sequence[Entry]) -> Iterator[str]:
    corpus = record(job.prepared)
    if not any(Monolingual.model_validate(record(path).settings).side for path in job.mono):
        text = f"text in the target language, {corpus.settings['target']}, as data.mono"
        yield f"Add {text}. This run had none, so its targets were only those of {corpus.results['kept']:,} pairs."
    elif all(entry.first.real_share is None for entry in entries):
        yield "Add a system that learns from data.mono, such as semaug or bt. None of these does."


def _synthetic(job: Report, entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if entry.method and entry.first.unaided and synthetic_gain(entry, job.metrics[0]) <= 0:
            yield f"Try another hbar or teacher: on validation data, synthetic pairs gave {entry.name} nothing."
            return


def _length(best: Entry) -> Iterator[str]:
    ratio, search = length_ratio(best.statistics(None)), best.first.search
    if abs(ratio - 1) >= OFF_LENGTH and search.beam > 1 and (ratio < 1 or search.length_penalty):
        change = f"{'Raise' if ratio < 1 else 'Lower'} decode.length_penalty from {search.length_penalty:g}"
        lengths = f"{abs(ratio - 1):.0%} {'shorter' if ratio < 1 else 'longer'} than the references"
        yield f"{change}: on validation data, {best.name}'s translations are {lengths}."


def _certainty(job: Report, challenger: Entry, base: Entry) -> Iterator[str]:
    if len(base.runs) == 1:
        yield f"Set seeds: [1, 2, 3] to find out whether {challenger.name} and {base.name} really differ."
    for test in base.first.evaluated:
        found = difference(challenger, base, test, job.metrics[0])
        if found.margin and not found.significant and round(found.gain, 2):
            more = "a larger test set" if found.lines_margin**2 > found.margin**2 / 2 else "more seeds"
            yield f"Use {more} to tell {challenger.name} from {base.name} on {test}: that would most narrow the margin."
            break
    if challenger.first.system == "semaug" and not job.equal_cost and challenger.updates != base.updates:
        yield "Add the system baseline-equal-cost to see what the longer training alone gives."
