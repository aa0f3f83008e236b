"""What the Snakefile asks of the package."""

import os
import re
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.experiment import resources
from semaug.experiment.inventory import Inventory
from semaug.experiment.jobs import KINDS, Computation, Job, load_job
from semaug.experiment.loading import load_config
from semaug.experiment.plan import Plan
from semaug.experiment.store import STORE, beside, keep_caches_here, workflow_folder
from semaug.experiment.view import show

# For each target, the rules that do its work and the stages that they make.
TARGETS = {
    "prepare": {"tokenize_shard": "tokenized", "prepare_corpus": "prepared"},
    "reverse": {"train_reverse": "reverse"},
    "sweep": {"measure_samples": "measured"},
    "synthesize": {"sample_shard": "shards", "merge_shards": "synthetic"},
    "train": {"train_start": "start", "train_system": "systems"},
    "evaluate": {"score_system": "evaluated"},
    "report": {"write_sweep": "sweep", "write_report": "report"},
}
RULES = {stage: rule for rules in TARGETS.values() for rule, stage in rules.items()}

Lookup = Callable[[Any], list[str]]


class Experiment:
    """The main process plans. A cluster job reads the Snakefile again, but uses only what was saved for it."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        # So that rules find this installation's `semaug` command even if its environment is not activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        keep_caches_here()
        self._workflow = workflow
        self._plan: Plan | None = None
        if workflow.remote_exec and "SLURM_JOB_ID" in os.environ:  # submitted for this one rule, so it may restart
            os.environ["SEMAUG_REQUEUE"] = os.environ["SLURM_JOB_ID"]
        try:
            self._cluster = resources.cluster_of(workflow)
            if not workflow.remote_exec:
                self._check_conda()
                self._plan = Plan(load_config(workflow.overwrite_configfiles or [], config))
                self._inventory = Inventory(self._plan)
        except SemaugError as error:
            raise SystemExit(f"semaug: {error}") from None

    @staticmethod
    def output(stage: str) -> str:
        return str(STORE / stage / "{name}")

    @staticmethod
    def log(stage: str) -> str:
        return str(beside("logs", STORE / stage / "{name}"))

    def inputs(self, stage: str) -> Lookup:
        return lambda wildcards: list(map(str, self._job(stage, wildcards).inputs))

    def parents(self, wildcards: Any) -> list[str]:
        return list(map(str, self._job(wildcards.stage, wildcards).parents))

    def shared_names(self) -> str:
        """A pattern that matches the artefacts to fetch from the shared cache, and nothing else."""
        return "|".join(re.escape(path.name) for path in (self._inventory.shared if self._plan else ())) or "(?!)"

    def resources(self, stage: str) -> dict[str, Any]:
        asked = resources.resources(self._cluster, lambda w: self._job(stage, w), lambda: self._gpus(stage))
        if not issubclass(KINDS[stage], Computation):
            return asked | {"gpu": 0}
        if self._plan and self._plan.config.device == "cpu":  # whatever the profile offers
            self._workflow.resource_settings.overwrite_resources.get(RULES[stage], {})["gpu"] = 0
            return asked | {"gpu": 0}
        return asked | resources.gpu_resources(self._cluster)

    def threads(self, stage: str) -> Callable[[Any], int]:
        return lambda _: resources.local_threads(self._workflow.resource_settings.cores, self._gpus(stage))

    def target(self, name: str) -> Lookup:
        """The inputs of a target. Forcing it forces the rules that do its work."""

        def lookup(_: Any) -> list[str]:
            if not self._plan:
                return []
            dag = self._workflow.dag
            dag.forcefiles.update(map(str, self._inventory.spoilt))
            if any(rule.name == name for rule in dag.forcerules):
                dag.forcerules.update(map(self._workflow.get_rule, TARGETS.get(name, ())))
            return list(map(str, self._plan.targets[name]))

        return lookup

    def start(self) -> None:
        """Save what each job is to do, and take from the view whatever another config left there."""
        for job in self._plan.jobs.values() if self._plan else ():
            job.save()
        self.show()

    def show(self) -> None:
        if self._plan:
            done = Inventory(self._plan).done
            view = {name: path for name, path in self._plan.view.items() if path.parent in done}
            show(self._plan.folder, view, self._plan.jobs)

    def _job(self, stage: str, wildcards: Any) -> Job:
        artefact: Path = STORE / stage / wildcards.name
        return self._plan.jobs[artefact] if self._plan else load_job(artefact)

    def _gpus(self, stage: str) -> int:
        gpus = self._workflow.get_rule(RULES[stage]).resources["gpu"]
        return 1 if gpus.is_evaluable() else int(gpus.value)

    def _check_conda(self) -> None:
        conda = any(method.name == "CONDA" for method in self._workflow.deployment_settings.deployment_method)
        if conda and Path.cwd().resolve() != workflow_folder():
            raise SemaugError("--sdm conda installs the clone that it is run in, so run it from the root of a clone")
