"""`semaug status`: what is done, running and to do."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from semaug.gpus import has_gpu
from semaug.jobs.base import UNKEYED, Computation, Job
from semaug.jobs.generate import Generation, Measure
from semaug.jobs.train import Train
from semaug.plan.inventory import Inventory
from semaug.plan.needs import START_UP_SECONDS
from semaug.plan.plan import Plan
from semaug.runner.resources import uses_gpu
from semaug.store.paths import beside, running
from semaug.store.records import whole_record
from semaug.units import duration, size

# How the fields of jobs are called in the config.
KEYS = {
    "init": "model",
    "search": "decode",
    "objective": "systems",
    "method": "synthesis",
    "seed": "seeds",
    "conventions": "data",
}
RENAMED = {"texts": "mono", "corpora": "synthetic", "synthesis.hbar": "hbar", "synthesis.samples": "samples"}


class Line(NamedTuple):
    stage: str
    label: str
    state: str
    seconds: float
    bytes: float
    note: str = ""


def status(plan: Plan) -> str:
    inventory = Inventory(plan)
    rows = list(_lines(plan, inventory))
    lines = [("stage", "artefact", "state", "time", "disk", "")]
    for row in rows:
        about = "" if row.state in ("done", "shared") else "~"
        lines.append((*row[:3], about + duration(row.seconds), about + size(row.bytes), row.note))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return f"{table}\n\n{left_to_do(plan, inventory)}"


def left_to_do(plan: Plan, inventory: Inventory, gpu: bool | None = None) -> str:
    wanted = {
        job.path
        for path in plan.targets["all"]
        for job in plan.lineage(path)
        for job in (job, *map(plan.jobs.__getitem__, job.shards))
    }
    if not (left := [plan.jobs[path] for path in inventory.needed if path in wanted]):
        return "Nothing is left to compute."
    gpu = has_gpu(plan.config.device) if gpu is None else gpu
    seconds, disk = sum(_seconds(job, gpu) for job in left), sum(job.needs.disk_mb * 1e6 for job in left)
    hardware = "one GPU" if gpu else "this CPU"
    return f"{len(left)} jobs are left: roughly {duration(seconds)} on {hardware}, and {size(disk)}."


def _seconds(job: Job, gpu: bool) -> float:
    """The estimates for a CPU are for four cores, and a small model keeps at most eight busy."""
    if not isinstance(job, Computation) or (gpu and uses_gpu(job)):
        return job.needs.seconds(gpu and uses_gpu(job))
    return START_UP_SECONDS + (job.needs.cpu_seconds - START_UP_SECONDS) * 4 / min(8, len(os.sched_getaffinity(0)))


def _lines(plan: Plan, inventory: Inventory) -> Iterator[Line]:
    gpu = has_gpu(plan.config.device)
    for path, job in plan.jobs.items():
        if made := inventory.done.get(path) or inventory.shared.get(path):
            state = "done" if path in inventory.done else "shared"
            yield Line(job.stage, job.label, state, made.seconds, sum(made.files.values()))
        elif path in inventory.needed:
            log = beside("logs", path)
            if running(path):
                state, note = (
                    "running",
                    log.read_text(encoding="utf-8").strip().rpartition("\n")[2] if log.exists() else "",
                )
            else:
                state, note = "to do", _why(job, inventory)
            yield Line(job.stage, job.label, state, _seconds(job, gpu), job.needs.disk_mb * 1e6, note)


def _why(job: Job, inventory: Inventory) -> str:
    """Compares the job with the most similar artefact that its stage has made."""
    if job.path.exists() and not whole_record(job.path):
        return "files of it are missing or damaged"
    if any(beside("work", job.path).glob("*/checkpoint.*")):
        return "resumes from its checkpoint"
    ours = _settings(job.stage, job.as_json())
    alike = map(
        whole_record, job.path.parent.glob(f"{job.stem.partition('-seed')[0]}-seed*" if isinstance(job, Train) else "*")
    )
    earlier = [_settings(job.stage, made.settings) for made in alike if made]
    changes = [
        [_change(key, theirs, ours) for key in ours if theirs.get(key, ours[key]) != ours[key]]
        for theirs in earlier
        if theirs.keys() == ours.keys() or not isinstance(job, Generation | Measure)
    ]
    if changes and (nearest := min(changes, key=len)):
        return "; ".join(nearest)
    waiting = [parent.parent.name for parent in job.parents if parent not in inventory.done]
    return f"follows {waiting[-1]}" if changes and waiting else ""


def _change(key: str, theirs: dict[str, Any], ours: dict[str, Any]) -> str:
    return (
        f"{key} has other content"
        if key.startswith("data.") and isinstance(ours[key], list)
        else f"{key}: {theirs.get(key)} → {ours[key]}"
    )


def _settings(stage: str, fields: dict[str, Any]) -> dict[str, Any]:
    """A job's own keyed settings, under their names in the config."""
    flat = {}
    for field, value in fields.items():
        name = ("finetune" if fields["phase"] else "train") if field == "training" else KEYS.get(field, field)
        items = value if isinstance(value, list) else [value]
        if (
            field in UNKEYED
            or stage in ("sweep", "report")
            or "results/store/" in str(items[:1])[:20]
            or value is None
            or field == "data"
        ):
            continue
        if items and all(isinstance(item, dict) and "digest" in item for item in items):
            flat[f"data.{RENAMED.get(name, name)}"] = [item["digest"] for item in items]
        elif isinstance(value, dict):
            flat |= {RENAMED.get(f"{name}.{key}", f"{name}.{key}"): item for key, item in value.items()}
        else:
            flat[name] = value
    return flat | {"hbar": "auto"} if fields.get("sweep") else flat
