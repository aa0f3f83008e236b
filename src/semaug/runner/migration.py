"""Taking over the trainings and synthetic corpora that releases 0.1.0 and 0.2.0 stored under other keys.

Their files are linked into the artefacts of today's jobs, so the old ones stay as they are.
"""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.files import read_json
from semaug.jobs.base import Job
from semaug.jobs.generate import Generate, Measure
from semaug.jobs.train import Mixture, Train
from semaug.jobs.workspace import Results, Workspace, make, parent_digests, scratch_folder
from semaug.plan.plan import Plan
from semaug.runner.sharing import fetch
from semaug.settings.decoding import Beam, Sample
from semaug.settings.objective import Objective
from semaug.settings.shapes import Shape
from semaug.settings.training import Training
from semaug.store.paths import RECORD, STORE, beside
from semaug.store.records import Record, record, whole_record
from semaug.store.spares import link_tree

FORMER_STAGES = ("reverse", "start", "measured", "synthetic", "systems")  # parents first


def migrated(plan: Plan) -> Plan:
    """The plan, with all that it needs of the former stages in place."""
    paths: dict[str, Path] = {}  # today's, by the former
    for former, (folder, settings) in _former(plan).items():
        with suppress(ValueError):  # its settings are past today's limits
            paths[str(former)] = _upgraded(former, settings, paths, plan.config.target).path
        job = plan.jobs.get(paths.get(str(former), former))
        if job is None or job.path.exists() or not all(_is_here(plan, parent) for parent in job.parents):
            continue
        # It counts only beside the very parents that it was made from.
        records = {Path(path).name: record(paths.get(path, Path(path))) for path in _parents(settings)}
        parents = {name: one.results.get("former_digest", one.digest) for name, one in records.items()}
        made, checkpoints = whole_record(folder), scratch_folder(former, parents)
        if made and made.parents == parents and (job.stage != Measure.stage or "entropies" in made.results):
            print(f"semaug: taking over {former}", file=sys.stderr)
            make(job, partial(_take_over, folder, made))
        elif checkpoints.is_dir() and not checkpoints.with_name("taken").exists():  # so that they can be discarded
            link_tree(checkpoints, scratch_folder(job.path, parent_digests(job)))
            checkpoints.with_name("taken").touch()
    return plan


def _former(plan: Plan) -> dict[Path, tuple[Path, dict[str, Any]]]:
    """The folder and the settings of each, finished or not, in the store or else in the shared cache."""
    found = {}
    cache = Path(plan.config.shared_cache).expanduser() if plan.config.shared_cache else None
    for stage in FORMER_STAGES:
        folders = {
            folder.name.removeprefix(f"{stage}-"): folder for folder in (cache.glob(f"{stage}-*") if cache else ())
        }
        folders |= {
            file.stem: STORE / stage / file.stem
            for file in (STORE / "jobs" / stage).glob("*.json")
            if file.stem not in folders
        }
        for name, folder in (folders | {folder.name: folder for folder in (STORE / stage).glob("*")}).items():
            with suppress(OSError, ValueError, KeyError):  # a damaged one is made again
                former = STORE / stage / name
                settings = (
                    read_json(folder / RECORD)["settings"] if folder.exists() else read_json(beside("jobs", former))
                )
                if "teachers" not in settings:
                    found[former] = folder, settings
    return found


def _parents(old: dict[str, Any]) -> list[str]:
    mono = old.get("mono")
    named = [old.get(key) for key in ("prepared", "reverse", "start", "synthetic")]
    named += [mono["targets"], mono["synthetic"]] if isinstance(mono, dict) else [mono]
    return list(filter(None, [*named, *(old.get("sweep") or [])]))


def _upgraded(former: Path, old: dict[str, Any], paths: dict[str, Path], target: str) -> Job:
    """Today's job for the same work."""

    def today(*names: str | None) -> list[Path]:
        return [paths.get(name, Path(name)) for name in names if name]

    fields = {key: old[key] for key in ("label", "needs", "prepared", "precision")}
    hardware: dict[str, Any] = {"device": "auto", "engine": {}}
    if sampling := old.get("sampling"):
        samples, rank, sweep = sampling["samples"], old.get("rank"), today(*old.get("sweep") or [])
        beam = samples if old.get("method") == "beam" else old.get("beam") and old["beam"] - bool(rank)
        sample = Sample(hbar=None if sweep else sampling["hbar"], samples=samples, seed=sampling["seed"])
        fields |= {"teachers": today(old["reverse"]), "method": Beam.of(target, samples, beam) if beam else sample}
        if "method" in old:
            return Measure.model_validate(fields | hardware)
        return Generate(**fields, mono=old.get("mono"), side=1, sweep=sweep, block=sampling["block"], stand_in=rank)
    objective, mono = old.get("objective", {}), old.get("mono") or {}
    scn = (
        {key: objective[key] for key in ("lambda1", "lambda2", "gamma", "anneal")}
        if objective.get("base") == "scn"
        else {}
    )
    pairs = today(old.get("synthetic"), mono.get("synthetic"))
    return Train(
        **fields | hardware,
        weights=old.get("weights", ()),
        init=today(old["start"])[0] if objective else Shape(**Shape.earlier() | old["shape"]),
        phase=int(bool(objective)),
        directions="both" if old.get("both") else "reverse" if former.parent.name == "reverse" else "forward",
        data=Mixture(pairs=pairs, real_share=mono.get("real_share", 1), tag=objective.get("tag", False)),
        objective=Objective(**scn, scn=bool(scn), consistency=objective.get("agreement", 0)),
        training=Training(**Training.earlier() | old["schedule"]),
        dropout=None,
        seed=old["seed"],
    )


def _is_here(plan: Plan, artefact: Path) -> bool:
    """Whether it is in the store, if need be after fetching it from the shared cache."""
    job = plan.jobs[artefact]
    if (
        not artefact.exists()
        and job.shared
        and job.shared.exists()
        and all(_is_here(plan, path) for path in job.parents)
    ):
        with suppress(SemaugError):
            fetch(job)
    return bool(whole_record(artefact))


def _take_over(folder: Path, made: Record, job: Job, space: Workspace) -> Results:
    vars(space.cost).update({key: getattr(made, key) for key in vars(space.cost)})
    link_tree(folder, space.out, [name for name in made.files if not isinstance(job, Generate) or "/" in name])
    results: Results = made.results | {"former_digest": made.digest}
    if isinstance(job, Train):
        before = record(job.init).results if isinstance(job.init, Path) else {}
        updates = before.get("all_updates", 0) + results["updates"] / (1 + (job.directions == "both"))
        earlier = before.get("kept", [0])[-1]
        return results | {
            "earlier": earlier,
            "all_updates": updates,
            "label": job.label,
            "patience": job.training.patience,
        }
    assert isinstance(job, Generate | Measure)
    method = job.as_json()["method"] | ({"hbar": results["hbar"]} if getattr(job, "sweep", None) else {})
    if isinstance(job, Generate) and job.prepared:
        _write_pairs(job, folder, space.out)
    return results | {"method": method}


def _write_pairs(job: Generate, folder: Path, out: Path) -> None:
    """The N sources of each line lay in one file, and the stand-ins for real ones in another."""
    import numpy as np

    from semaug.data.pairs import Pairs
    from semaug.data.ragged import Ragged
    from semaug.stages.generate import BLOCK, text_of

    (given, lines), samples, pairs = text_of(job), job.method.samples, Pairs(out)
    for start in range(0, len(lines), BLOCK):
        stop = min(start + BLOCK, len(lines))
        written, count = Ragged.open(folder / "sources").span(samples * start, samples * stop), stop - start
        if job.stand_in:
            order = np.column_stack([np.arange(count), count + np.arange(samples * count).reshape(count, -1)])
            written = (Ragged.open(folder / "best").span(start, stop) + written).take(order.ravel())
        pairs.append(given.span(start, stop), written, lines[start:stop].repeat(len(written) // count))
    pairs.finish(0, np.arange(0 if job.mono else len(lines)))
