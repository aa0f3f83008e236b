"""Model cards: a model's languages, data, recipe and scores, from its jobs and from what is finished."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import yaml

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Job
from semaug.jobs.importing import Import
from semaug.jobs.report import Run
from semaug.plan.plan import Plan
from semaug.settings.section import METRIC_NAMES
from semaug.store.records import digest, record

# By stage, the fields of a job that a card states. None of them can hold a path or an address.
STEPS = {
    "prepared": {"conventions": True, "clean": True, "subwords": {"method", "merges", "codes", "vocabulary"}},
    "trained": dict.fromkeys(("directions", "seed", "init", "training", "objective"), True),
    "generated": dict.fromkeys(("method", "seed"), True),
    "filtered": dict.fromkeys(("drop", "keep"), True),
    "chosen": {"metric": True},
}
TEXTS = {
    "prepared": ("train", "Parallel text"),
    "monolingual": ("texts", "Monolingual text"),
    "adopted": ("corpora", "Synthetic pairs from elsewhere"),
}
WEIGHTS = "weights.safetensors"


def cards(plan: Plan, done: Collection[Path]) -> dict[str, str]:
    """The card of each finished model, by its name in the view."""
    config, finished = plan.config, {name: path for name, path in plan.view.items() if path.parent in done}
    runs = {name: run for run in plan.runs if (name := f"models/{run.title}") in finished}
    if best := finished.get("models/best"):
        alike = [run for name, run in runs.items() if digest(finished[name] / WEIGHTS) == digest(best / WEIGHTS)]
        runs |= {"models/best": alike[0]} if alike else {}
    forward, reverse = (config.source, config.target), (config.target, config.source)
    found = {
        name: _card(run.title, forward, plan.lineage(run.model), list(_scores(plan, run, done)), done)
        for name, run in runs.items()
    }
    if teacher := finished.get("models/reverse"):
        found["models/reverse"] = _card("reverse", reverse, plan.lineage(teacher.parent), [], done)
    return found


def _card(
    title: str, languages: tuple[str, str], lineage: Sequence[Job], scores: list[str], done: Collection[Path]
) -> str:
    source, target = map(_text, languages)
    lines = [
        "---",
        yaml.safe_dump({"language": list(languages), "pipeline_tag": "translation"}) + "---\n",
        f"# {_text(title)}: {source} → {target}\n",
        f"A model from a semaug experiment. It translates from {source} into {target}.\n",
        "## Data\n",
        *(line for job in lineage for line in _data(job, done)),
        "\n## Scores\n",
        *(scores or ["It has not been scored."]),
        "\n## Recipe\n",
        "The steps that led to it, with their settings.\n",
        *(
            f"1. {job.stage.capitalize()}: {_text(job.label)}. {_settings(job)}"
            for job in lineage
            if job.stage in STEPS
        ),
    ]
    return "\n".join(lines) + "\n"


def _data(job: Job, done: Collection[Path]) -> Iterator[str]:
    if isinstance(job, Import):
        name = job.origin.model if job.origin.on_hub else Path(job.origin.model).name
        yield f"- The pretrained model {_text(name)} (`{job.origin.identity}`), with whatever it was trained on."
    elif job.stage in TEXTS:
        field, kind = TEXTS[job.stage]
        kept = record(job.path).results.get("kept") if job.path in done else None
        yield f"- {kind}: {_names(getattr(job, field))}." + (f" Cleaning kept {kept:,} lines." if kept else "")


def _scores(plan: Plan, run: Run, done: Collection[Path]) -> Iterator[str]:
    for test in (None, *run.evaluated):
        if (path := run.holder(test, "bleu")) in done:
            title = f"Test set {_text(test)}" if test else "Validation data, which chose the model"
            job, found = plan.jobs[path].__dict__, record(path).results
            names = _names([job["test"]] if "test" in job else job["valid"])
            seen = f", {found['seen_share']:.1%} of them seen before" * bool(found["seen_share"])
            search = f"a beam of {run.search.beam} and a length penalty of {run.search.length_penalty}"
            yield f"- {title} ({names}; {found['lines']:,} lines{seen}), with {search}:"
            for metric in dict.fromkeys(["bleu", "chrf", *plan.config.metrics]):
                if (holder := run.holder(test, metric)) in done:
                    found = record(holder).results
                    yield f"  - {METRIC_NAMES[metric]} {found[metric]:.1f} `{found[f'{metric}_signature']}`"


def _settings(job: Job) -> str:
    settings = job.model_dump(mode="json", include=STEPS[job.stage], exclude_none=True)  # type: ignore[arg-type]
    if isinstance(settings.get("init"), str):
        settings["init"] = "an earlier model"
    return f"`{yaml.safe_dump(settings, default_flow_style=True, sort_keys=False, width=10**6)[1:-2]}`"


def _names(datasets: Sequence[Dataset]) -> str:
    """Their files' names, without the folders."""
    return ", ".join(_text(Path(dataset.corpus.path).name) for dataset in datasets)


def _text(text: str) -> str:
    """Users' text, as Markdown that shows it unchanged."""
    return re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", " ".join(text.split()))
