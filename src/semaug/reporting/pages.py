"""The HTML pages. Each is one file that needs no network, and everything put into it is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semaug.evaluation.threshold import KEPT_QUALITY, choose_hbar
from semaug.jobs.evaluate import ROUTINE, TRIED_LINES
from semaug.jobs.generate import Generated, Measured
from semaug.jobs.report import Report, Sweep
from semaug.jobs.train import Trained
from semaug.reporting import analyses, charts, cleaning, provenance, robustness, tables, translations, variants
from semaug.reporting.comparisons import Comparison
from semaug.reporting.entries import TOLERATED, Entry, Spread, winner
from semaug.reporting.rendering import render
from semaug.reporting.test_sets import TestSets
from semaug.reporting.verdict import Verdict
from semaug.settings.decoding import Method
from semaug.settings.section import METRIC_NAMES
from semaug.store.paths import RESULTS
from semaug.store.records import Record, record, results
from semaug.text.lines import read_lines
from semaug.text.tally import MEANINGS

LEARNING = {"nll": "Training loss (nats a token)", "valid_nll": "Validation loss (nats a token)"} | {
    key: f"Validation {name} (greedy)" for key, name in METRIC_NAMES.items()
}
LATENT = {"kl": "KL to the real source (nats)", "gate": "Mean gate", "mu_variance": "Variance of μ across sentences"}


def sweep(job: Sweep) -> str:
    chosen = {"hbar": choose_hbar([results(path, Measured) for path in job.auto])} if job.auto else {}
    return render("sweep.html", name=job.name, **_sweep(job.measured, [job.used.model_copy(update=chosen)]))


def report(
    job: Report,
    entries: Sequence[Entry],
    base: Entry | None,
    comparisons: Sequence[Comparison],
    verdict: Verdict,
    tests: TestSets,
    command: str,
) -> str:
    earlier = {title: results(path, Trained) for title, path in job.trainings.items()}
    systems = {entry.name: entry.trained[0] for entry in entries}
    scn = {title: trained for title, trained in (earlier | systems).items() if "gate" in trained.history[0]}
    ranked = sorted(entries, key=lambda entry: entry is not verdict.challenger)
    used = [entry.method for entry in ranked] + [results(path, Generated).method for path in job.synthetic.values()]
    points = analyses.projections(entries)
    return render(
        "report.html",
        name=job.name,
        settings=job.settings,
        entries=entries,
        verdict=verdict,
        metric=job.metrics[0],
        metrics=list(dict.fromkeys([*job.metrics, *ROUTINE])),
        written=provenance.now(),
        command=command,
        sources=list(provenance.corpora(job)),
        folder=RESULTS / job.name,
        best=winner(entries, job.metrics[0]) if entries else None,
        runs=[(run, record(run.model).finished[:10]) for run in job.runs],
        translations=_translations(tests, ranked, base, job.metrics[0]) if base else {},
        tolerated=TOLERATED,
        Spread=Spread,
        untuned={
            test: Spread([record(seed[test]).results[job.metrics[0]] for seed in job.untuned])
            for test in (base.first.evaluated if base and job.untuned else ())
        },
        comparisons=comparisons,
        forms=robustness.forms(entries),
        tried_lines=TRIED_LINES,
        tallies=robustness.tallies(entries, job.synthetic),
        tally_meanings=MEANINGS,
        **_sweep(job.measured, list(filter(None, used))),
        corpora=tables.corpora(job.synthetic),
        kept_quality=KEPT_QUALITY,
        latents=analyses.latents(entries),
        thresholds=analyses,
        scn=scn,
        scn_chart=_curves(scn, LATENT, "further update"),
        projections={
            system: charts.projection([point for point in points if point["system"] == system])
            for system in dict.fromkeys(point["system"] for point in points)
        },
        variation=variants.section(job),
        consistency=analyses.consistency(entries),
        paraphrases=analyses.paraphrases(entries),
        models=[*earlier.items(), *((run.title, results(run.model, Trained)) for run in job.runs)],
        earlier_chart=_curves(earlier, LEARNING, "update"),
        systems_chart=_curves(systems, LEARNING, "further update"),
        prepared=record(job.prepared),
        cleaning=cleaning.section(job.prepared, cleaning.texts(job.cleaning, job.mono, job.adopted)),
        stages=_stages(job, entries),
    )


def _translations(tests: TestSets, entries: Sequence[Entry], base: Entry, metric: str) -> dict[str, dict[str, Any]]:
    def output(entry: Entry, test: str) -> translations.Output:
        lines = list(read_lines(entry.first.evaluated[test] / "translation.txt"))
        return translations.Output(entry.name, lines, entry.statistics(test))

    return {
        one.name: translations.section(
            one.text,
            output(base, one.name),
            [output(entry, one.name) for entry in entries if entry is not base],
            metric,
        )
        for one in tests.sets
        if base.name in one.systems
    }


def _sweep(artefacts: Sequence[Path], used: Sequence[Method]) -> dict[str, Any]:
    """The examples open at the first of the `used` methods that was measured, if need be with another N."""
    measured = [results(path, Measured) for path in artefacts]
    chart = charts.sweep(tables.synthesis(measured), tables.entropies(measured)) if measured else None
    measured.sort(key=lambda one: (one.method.hbar is None, one.method.min_p or 0, one.method.hbar or 0))
    alike = (
        one
        for method in used
        for one in sorted(measured, key=lambda one: one.method.samples != method.samples)
        if (one.method.hbar, one.method.min_p) == (method.hbar, method.min_p)
    )
    return {"measured": measured, "sweep_chart": chart, "opened": next(alike, None)}


def _curves(models: dict[str, Trained], panels: dict[str, str], x_label: str) -> str | None:
    """A statistic that no training has recorded gets no panel."""
    histories = {title: one.history for title, one in models.items()}
    known = {key: title for key, title in panels.items() if any(key in one[-1] for one in histories.values())}
    return charts.curves(histories, known, x_label) if known else None


def _stages(job: Report, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    stages = {
        "Prepare": [job.prepared, *job.mono, *job.adopted, *job.cleaning.values()],
        **{f"Training {title}": [path] for title, path in job.trainings.items()},
        "Measuring samples": job.measured,
        "Synthesis": list(job.synthetic.values()),
        **{f"The last step of {entry.name}": [run.model for run in entry.runs] for entry in entries},
        "Evaluation": [path for run in job.runs for path in (run.validated, *run.evaluated.values())],
        "Variants": [path for run in job.runs for path in (*run.varied.values(), run.diagnosed) if path],
    }
    return [_stage(title, artefacts) for title, artefacts in stages.items() if artefacts]


def _stage(title: str, artefacts: Sequence[Path]) -> dict[str, Any]:
    records = list(map(record, dict.fromkeys(artefacts)))
    totals = {key: sum(getattr(made, key) for made in records) for key in ("seconds", "gpu_seconds")}
    return {"title": title, "hardware": ", ".join(sorted(set(map(_hardware, records)))), **totals}


def _hardware(made: Record) -> str:
    if made.hardware == "CPU":
        return f"CPU, {made.threads} thread{'s' * (made.threads > 1)}"
    return f"{max(1, made.gpus)} × {made.hardware}"
