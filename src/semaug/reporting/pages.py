"""The HTML pages. Each is one file that needs no network, and everything put into it is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semaug.evaluation.threshold import KEPT_QUALITY
from semaug.jobs.report import Report, Sweep
from semaug.reporting import analyses, charts, tables, variants
from semaug.reporting.comparisons import Comparison
from semaug.reporting.entries import TOLERATED, Row, Sources, Spread
from semaug.reporting.rendering import render
from semaug.reporting.verdict import Statement
from semaug.store.records import record

LEARNING = {"nll": "Training loss (nats a token)", "bleu": "Validation BLEU (greedy)"}
LATENT = {"kl": "KL to the real source (nats)", "gate": "Mean gate", "mu_variance": "Variance of μ across sentences"}


def sweep(job: Sweep) -> str:
    return render("sweep.html", name=job.name, **_sweep(job.measured))


def report(
    job: Report, rows: Sequence[Row], base: Row | None, comparisons: Sequence[Comparison], verdict: Sequence[Statement]
) -> str:
    scratch = {title: record(path) for title, path in job.scratch.items()}
    systems = {row.name: record(row.runs[0].model) for row in rows}
    scn = {title: made for title, made in systems.items() if "gate" in made["results"]["history"][0]}
    points = analyses.projections(rows)
    return render(
        "report.html",
        name=job.name,
        settings=job.settings,
        rows=rows,
        verdict=verdict,
        tolerated=TOLERATED,
        Spread=Spread,
        untuned={
            test: Spread([record(seed[test])["results"][job.metrics[0]] for seed in job.untuned])
            for test in (base.runs[0].evaluated if base else ())
        },
        comparisons=comparisons,
        **_sweep(job.measured),
        corpora=tables.corpora(job.synthetic),
        kept_quality=KEPT_QUALITY,
        latents=analyses.latents(rows),
        thresholds=analyses,
        scn=scn,
        scn_chart=_curves(scn, LATENT, "further update"),
        projections={
            system: charts.projection([point for point in points if point["system"] == system])
            for system in dict.fromkeys(point["system"] for point in points)
        },
        variation=variants.section(job),
        consistency=analyses.consistency(rows),
        paraphrases=analyses.paraphrases(rows),
        models=[*scratch.items(), *((run.title, record(run.model)) for run in job.runs)],
        scratch_chart=_curves(scratch, LEARNING, "update"),
        systems_chart=_curves(systems, LEARNING, "further update"),
        prepared=record(job.prepared),
        mono=list(map(record, job.mono)),
        stages=_stages(job, rows),
    )


def _sweep(measured: Sequence[Path]) -> dict[str, Any]:
    records = [(Sources.of(made), made["results"]) for made in map(record, measured)]
    records.sort(key=lambda pair: (pair[0].hbar is None, pair[0].hbar or 0))
    chart = charts.sweep(tables.synthesis(measured), tables.entropies(measured)) if measured else None
    return {"measured": records, "sweep_chart": chart}


def _curves(models: dict[str, Any], panels: dict[str, str], x_label: str) -> str | None:
    histories = {title: made["results"]["history"] for title, made in models.items()}
    return charts.curves(histories, panels, x_label) if models else None


def _stages(job: Report, rows: Sequence[Row]) -> list[dict[str, Any]]:
    stages = {
        "Prepare": [job.prepared, *job.mono],
        "Reverse models": [path for title, path in job.scratch.items() if title.startswith("reverse")],
        "Measuring samples": job.measured,
        "Synthesis": list(job.synthetic.values()),
        "Starting points": [path for title, path in job.scratch.items() if not title.startswith("reverse")],
        **{f"Fine-tuning {row.name}": [run.model for run in row.runs] for row in rows},
        "Evaluation": [path for run in job.runs for path in (run.validated, *run.evaluated.values())],
        "Variation": job.variation.artefacts,
    }
    return [_stage(title, artefacts) for title, artefacts in stages.items() if artefacts]


def _stage(title: str, artefacts: Sequence[Path]) -> dict[str, Any]:
    records = list(map(record, dict.fromkeys(artefacts)))
    totals = {key: sum(made[key] for made in records) for key in ("seconds", "gpu_seconds")}
    return {"title": title, "hardware": ", ".join(sorted(set(map(_hardware, records)))), **totals}


def _hardware(made: dict[str, Any]) -> str:
    if made["hardware"] == "CPU":
        return f"CPU, {made['threads']} thread{'s' * (made['threads'] > 1)}"
    return f"{max(1, made['gpus'])} × {made['hardware']}"
