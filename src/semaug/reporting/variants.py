"""The report's section on variation in the translation, and its tables."""

from collections.abc import Iterator
from typing import Any

from semaug.jobs.report import Report, Run
from semaug.reporting.charts import curves
from semaug.store.records import record

POSITIONS = 50  # few sentences reach further
TRAINING = {
    "latent_kl": "KL of all latents (nats a sentence)",
    "sentence_kl": "KL of z₀",
    "beta": "Weight of the KL, β",
}


def tables(job: Report) -> dict[str, list[dict[str, Any]]]:
    """The lines of each, by its name. There are none without a latent system."""
    diagnosed = [{"system": title, **results} for title, results in _diagnosed(job).items()]
    positions = [
        {"system": line["system"], "position": i, "kl": kl}
        for line in diagnosed
        for i, kl in enumerate(line.pop("kl_by_position"))
    ]
    return {"variation": list(_variants(job)), "posteriors": diagnosed, "kl_by_position": positions}


def section(job: Report) -> dict[str, Any] | None:
    if not (diagnosed := _diagnosed(job)):
        return None
    chains = {
        title: [{"update": i, "kl": kl} for i, kl in enumerate(results["kl_by_position"][:POSITIONS])]
        for title, results in diagnosed.items()
        if results["active_word_units"] is not None
    }
    histories = {run.title: _history(run) for run in job.runs if run.title in diagnosed}
    first_sets = {run.title: next(iter(run.varied.values())) for run in job.runs if run.diagnosed}
    return {
        "variants": list(_variants(job)),
        "examples": {title: record(path).results["examples"] for title, path in first_sets.items()},
        "diagnosed": diagnosed,
        "training_chart": curves(histories, TRAINING, "update"),
        "position_chart": chains
        and curves(chains, {"kl": "KL of zᵢ (nats)"}, "position i; 0 is the sentence's latent"),
    }


def _diagnosed(job: Report) -> dict[str, dict[str, Any]]:
    return {run.title: record(run.diagnosed).results for run in job.runs if run.diagnosed}


def _variants(job: Report) -> Iterator[dict[str, Any]]:
    varied = {run.title: run.varied for run in job.runs if run.varied}
    for name in next(iter(varied.values()), ()):
        for title, sets in varied.items():
            results = record(sets[name]).results
            for method in results["methods"]:
                yield {"system": title, "test_set": name, **method}
        if results["translators"]:
            people = {"system": "references", "method": "translators", "hbar": None, "variants": results["references"]}
            yield people | {"test_set": name, **results["translators"]}


def _history(run: Run) -> list[dict[str, float]]:
    """From scratch and further, as one run."""
    further = record(run.model).results
    start: dict[str, Any] = record(run.start).results if run.start else {"updates": 0, "history": []}
    later = [point | {"update": start["updates"] + point["update"]} for point in further["history"]]
    return [point for point in start["history"] + later if "latent_kl" in point]
