"""What the Snakefile asks of the package."""

import os
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from semaug.errors import SemaugError
from semaug.experiment.config import parse_config
from semaug.experiment.jobs import load_job
from semaug.experiment.plan import Plan
from semaug.experiment.store import STORE, beside
from semaug.experiment.view import show

CONFIG = Path("config.yaml")

# The rules that do the work of each target.
WORKERS = {
    "prepare": ["prepare_corpus"],
    "reverse": ["train_reverse"],
    "sweep": ["measure_samples"],
    "synthesize": ["sample_shard", "merge_shards"],
    "train": ["train_start", "train_system"],
    "evaluate": ["score_system"],
    "report": ["write_sweep", "write_report"],
}


class Experiment:
    """The main process plans. A cluster job reads the Snakefile again, but uses only what was saved for it."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        # So that rules find this installation's `semaug` command even if its environment is not activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        self._workflow = workflow
        self._plan: Plan | None = None
        if workflow.remote_exec:
            return
        try:
            self._plan = Plan(parse_config(_gather(workflow, config)))
        except SemaugError as error:
            raise SystemExit(f"semaug: {error}") from None

    @staticmethod
    def output(stage: str) -> str:
        return str(STORE / stage / "{name}")

    @staticmethod
    def log(stage: str) -> str:
        return str(beside("logs", STORE / stage / "{name}", ".log"))

    def inputs(self, stage: str) -> Callable[[Any], list[str]]:
        def lookup(wildcards: Any) -> list[str]:
            artefact = STORE / stage / wildcards.name
            job = self._plan.jobs[artefact] if self._plan else load_job(artefact)
            return list(map(str, job.inputs))

        return lookup

    def target(self, name: str) -> Callable[[Any], list[str]]:
        """The inputs of a target. Forcing it forces the rules that do its work."""

        def lookup(_: Any) -> list[str]:
            forced = self._workflow.dag.forcerules
            if any(rule.name == name for rule in forced):
                forced.update(map(self._workflow.get_rule, WORKERS.get(name, [])))
            return list(map(str, self._plan.targets[name])) if self._plan else []

        return lookup

    def start(self) -> None:
        """Save what each job is to do, and take from the view whatever another config left there."""
        for job in self._plan.jobs.values() if self._plan else ():
            job.save()
        self.show()

    def show(self) -> None:
        if self._plan:
            show(self._plan.folder, self._plan.view)


def _gather(workflow: Any, given: dict[str, Any]) -> dict[str, Any]:
    """`--configfile` replaces the folder's config.yaml, and `--config` is laid over either."""
    from snakemake.utils import update_config  # type: ignore[import-untyped]

    if workflow.overwrite_configfiles:
        return given
    if CONFIG.exists():
        values = _read(CONFIG)
    elif "data" in given:
        values = {}
    else:
        print(f"semaug: there is no {CONFIG} here and no --configfile, so this is the demo.", file=sys.stderr)
        values = _demo(Path(workflow.basedir))
    update_config(values, given)
    return values


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file)
    except yaml.YAMLError as error:
        raise SemaugError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise SemaugError(f"{path} must hold keys and values, such as 'source: en'")
    return values


def _demo(bundle: Path) -> dict[str, Any]:
    values = _read(bundle / CONFIG)
    data = values["data"]
    data |= {split: str(bundle / data[split]) for split in ("train", "valid")}
    data["test"] = {name: str(bundle / path) for name, path in data["test"].items()}
    return values
