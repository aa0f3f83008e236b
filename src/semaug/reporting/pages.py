"""The HTML pages. Each is one file that needs no network, and everything put into it is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semaug.evaluation.threshold import KEPT_QUALITY
from semaug.jobs.evaluate import TRIED_LINES
from semaug.jobs.generate import Measured
from semaug.jobs.report import Report, Sweep
from semaug.jobs.train import Trained
from semaug.reporting import analyses, charts, robustness, tables, variants
from semaug.reporting.comparisons import Comparison
from semaug.reporting.entries import TOLERATED, Entry, Spread
from semaug.reporting.rendering import render
from semaug.reporting.verdict import Statement
from semaug.store.records import Record, record, results
from semaug.text.tally import MEANINGS

LEARNING = {"nll": "Training loss (nats a token)", "bleu": "Validation BLEU (greedy)"}
LATENT = {"kl": "KL to the real source (nats)", "gate": "Mean gate", "mu_variance": "Variance of μ across sentences"}


def sweep(job: Sweep) -> str:
    return render("sweep.html", name=job.name, **_sweep(job.measured))


def report(
    job: Report,
    entries: Sequence[Entry],
    base: Entry | None,
    comparisons: Sequence[Comparison],
    verdict: Sequence[Statement],
) -> str:
    earlier = {title: results(path, Trained) for title, path in job.trainings.items()}
    systems = {entry.name: entry.trained[0] for entry in entries}
    scn = {title: trained for title, trained in (earlier | systems).items() if "gate" in trained.history[0]}
    points = analyses.projections(entries)
    return render(
        "report.html",
        name=job.name,
        settings=job.settings,
        entries=entries,
        verdict=verdict,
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
        **_sweep(job.measured),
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
        mono=list(map(record, job.mono)),
        adopted=list(map(record, job.adopted)),
        stages=_stages(job, entries),
    )


def _sweep(artefacts: Sequence[Path]) -> dict[str, Any]:
    measured = [results(path, Measured) for path in artefacts]
    chart = charts.sweep(tables.synthesis(measured), tables.entropies(measured)) if measured else None
    measured.sort(key=lambda one: (one.method.hbar is None, one.method.min_p or 0, one.method.hbar or 0))
    return {"measured": measured, "sweep_chart": chart}


def _curves(models: dict[str, Trained], panels: dict[str, str], x_label: str) -> str | None:
    return charts.curves({title: one.history for title, one in models.items()}, panels, x_label) if models else None


def _stages(job: Report, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    stages = {
        "Prepare": [job.prepared, *job.mono, *job.adopted],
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
