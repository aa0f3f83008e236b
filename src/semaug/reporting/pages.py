"""The HTML pages. Each is one file that needs no network, and everything put into it is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from semaug.experiment.jobs import Report, Sweep
from semaug.experiment.store import record
from semaug.units import duration

LEARNING = {"nll": "Training loss (nats a token)", "bleu": "Validation BLEU (greedy)"}
LATENT = {"kl": "KL to the real source (nats)", "gate": "Mean gate", "mu_variance": "Variance of μ across sentences"}


def sweep(job: Sweep) -> str:
    return _render("sweep.html", name=job.name, measured=list(map(record, job.measured)))


def report(job: Report) -> str:
    from semaug.reporting.charts import curves  # the sweep's page does without matplotlib

    scratch = {"reverse": record(job.reverse)}
    scratch |= {f"starting point, seed {made['settings']['seed']}": made for made in map(record, job.starts)}
    systems = {run.title: record(run.model) for run in job.runs}
    latent = {title: made for title, made in systems.items() if "kl" in made["results"]["history"][0]}

    def chart(models: dict[str, Any], panels: dict[str, str], x_label: str) -> str | None:
        histories = {title: made["results"]["history"] for title, made in models.items()}
        return curves(histories, panels, x_label) if models else None

    evaluated = {run.title: {name: record(path) for name, path in run.evaluated.items()} for run in job.runs}
    baselines = {
        run.seed: run.title
        for run in reversed(job.runs)
        if systems[run.title]["settings"]["objective"]["base"] == "baseline"
    }
    stages = [
        _stage("Prepare", [job.prepared]),
        _stage("Reverse model", [job.reverse]),
        _stage("Measuring samples", job.measured),
        _stage("Synthesis", job.synthetic),
        _stage("Starting point", job.starts),
        *(_stage(f"Fine-tuning {run.title}", [run.model]) for run in job.runs),
        _stage("Evaluation", [path for run in job.runs for path in run.evaluated.values()]),
    ]
    return _render(
        "report.html",
        name=job.name,
        settings=job.settings,
        runs=job.runs,
        evaluated=evaluated,
        baselines=baselines,
        prepared=record(job.prepared),
        measured=list(map(record, job.measured)),
        synthetic=list(map(record, job.synthetic)),
        models=[*scratch.items(), *systems.items()],
        latent=latent,
        scratch_chart=chart(scratch, LEARNING, "update"),
        systems_chart=chart(systems, LEARNING, "further update"),
        latent_chart=chart(latent, LATENT, "further update"),
        stages=[stage for stage in stages if stage["jobs"]],
    )


def _stage(title: str, artefacts: Sequence[Path]) -> dict[str, Any]:
    records = list(map(record, artefacts))
    totals = {key: sum(made[key] for made in records) for key in ("seconds", "gpu_seconds")}
    return {"title": title, "jobs": len(records), "hardware": ", ".join(sorted(set(map(_hardware, records)))), **totals}


def _hardware(made: dict[str, Any]) -> str:
    if made["hardware"] == "CPU":
        return f"CPU, {made['threads']} thread{'s' * (made['threads'] > 1)}"
    return f"{max(1, made['gpus'])} × {made['hardware']}"


def _number(value: float | str | None, spec: str = ",") -> str:
    """JSON has no infinity, so an infinite ħ arrives as a string."""
    return "–" if value is None else format(float(value) if isinstance(value, str) else value, spec).replace("inf", "∞")


def _render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("semaug.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "number": _number}
    return environment.get_template(template).render(values)
