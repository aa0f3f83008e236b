"""`semaug clean`: finding and deleting what no experiment uses."""

import shutil
from collections.abc import Collection
from itertools import chain
from pathlib import Path

from semaug.errors import SemaugError
from semaug.jobs.kinds import KINDS
from semaug.plan.plan import Plan
from semaug.runner.migration import FORMER_STAGES, migrated
from semaug.settings.loading import CONFIG, load_config
from semaug.store.paths import BESIDE, RESULTS, STORE, beside, running
from semaug.store.view import MANIFEST, Manifest
from semaug.units import size


def clean(delete: bool) -> str:
    found = _unused()
    if not found:
        return "Every artefact is in use."
    if delete:
        _delete(found)
    listing = "".join(f"{size(count):>9}  {artefact}\n" for artefact, count in found.items())
    total = size(sum(found.values()))
    return listing + (f"Deleted {total}." if delete else f"{total} in all. `semaug clean --delete` deletes it.")


def _unused() -> dict[Path, int]:
    """The bytes of each artefact, finished or not, that neither config.yaml nor an experiment's last run plans."""
    used = {path for manifest in RESULTS.glob(f"*/{MANIFEST}") for path in _planned(manifest.parent)}
    if CONFIG.exists():
        used |= set(migrated(Plan(load_config([], {}))).jobs)
    stages = {*KINDS, *FORMER_STAGES}
    known = {path for stage in stages for path in (STORE / stage).glob("*")}
    known |= {STORE / stage / job.stem for stage in stages for job in (STORE / "jobs" / stage).glob("*.json")}
    return {
        artefact: sum(
            file.stat().st_size for part in _parts(artefact) for file in (part, *part.rglob("*")) if file.is_file()
        )
        for artefact in sorted(known - used)
        if not running(artefact)
    }


def _planned(view: Path) -> list[Path]:
    if not (manifest := Manifest.read(view)):
        raise SemaugError(f"{view / MANIFEST} is damaged. Run that experiment again, so that its artefacts are known.")
    others = (paths for file, paths in manifest.others.items() if Path(file).exists())
    return [*manifest.artefacts, *chain.from_iterable(others)]


def _delete(artefacts: Collection[Path]) -> None:
    if any(Path(".snakemake/locks").glob("*")):
        raise SemaugError("a workflow is running in this folder. If it is not, run Snakemake with --unlock first.")
    for part in (part for artefact in artefacts for part in _parts(artefact)):
        if part.is_dir():
            shutil.rmtree(part)
        else:
            part.unlink(missing_ok=True)


def _parts(artefact: Path) -> list[Path]:
    return [artefact, *(beside(kind, artefact) for kind in BESIDE)]
