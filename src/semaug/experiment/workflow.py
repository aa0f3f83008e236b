"""What the Snakefile asks of the package."""

import os
import sysconfig
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from semaug.errors import SemaugError
from semaug.experiment import resources
from semaug.experiment.gpus import OWN_JOB
from semaug.experiment.inventory import Inventory
from semaug.experiment.jobs import KINDS, Computation, Job, load_job
from semaug.experiment.jobs.text import Download
from semaug.experiment.loading import load_config
from semaug.experiment.plan import Plan
from semaug.experiment.spares import drop_spare, keep_spare
from semaug.experiment.store import STORE, beside, keep_caches_here, whole_record, workflow_folder
from semaug.experiment.view import show

# For each target, the rules that do its work and the stages that they make.
TARGETS = {
    "download": {"download_file": "downloaded"},
    "prepare": {"tokenize_shard": "tokenized", "prepare_corpus": "prepared", "prepare_mono": "monolingual"},
    "reverse": {"train_reverse": "reverse", "import_model": "imported"},
    "sweep": {"measure_samples": "measured"},
    "synthesize": {"sample_shard": "shards", "merge_shards": "synthetic"},
    "train": {"train_start": "start", "train_system": "systems"},
    "evaluate": {
        "validate_system": "validated",
        "score_system": "evaluated",
        "measure_variants": "varied",
        "diagnose_latents": "diagnosed",
    },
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
            os.environ[OWN_JOB] = os.environ["SLURM_JOB_ID"]
        try:
            self._cluster = resources.cluster_of(workflow)
            if not workflow.remote_exec:
                self._check_conda()
                self._plan = Plan(load_config(workflow.overwrite_configfiles or [], config))
        except SemaugError as error:
            raise SystemExit(f"semaug: {error}") from None

    @staticmethod
    def output(stage: str) -> str:
        return str(STORE / stage / "{name}")

    @staticmethod
    def log(stage: str) -> str:
        return str(beside("logs", STORE / stage / "{name}"))

    def inputs(self, stage: str) -> Lookup:
        return lambda wildcards: self._marked(self._job(stage, wildcards).inputs)

    def shared_inputs(self, wildcards: Any) -> list[str]:
        """Raising leaves an artefact to the rule that makes it."""
        job = self._job(wildcards.stage, wildcards)
        if not self._plan or job.path not in self._inventory.shared:
            raise LookupError(f"{job.path} is not in the shared cache")
        return self._marked(job.parents)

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
        def lookup(_: Any) -> list[str]:
            if not self._plan:
                return []
            self._workflow.dag.forcefiles.update(str(path) for path in self._inventory.remade if path.exists())
            downloads = [path for path, job in self._plan.jobs.items() if isinstance(job, Download)]
            return list(map(str, downloads if name == "download" else self._plan.targets[name]))

        return lookup

    def start(self) -> None:
        """Save what each job is to do, and take from the view whatever another config left there."""
        if not self._plan:
            return
        doomed = {Path(file) for job in self._workflow.dag.needrun_jobs() for file in job.output}
        for path, job in self._plan.jobs.items():
            job.save()
            if path in self._inventory.forced:
                drop_spare(path)
            elif job.shareable and path in doomed and whole_record(path):
                keep_spare(path, path)
        self._show(self._plan, self._inventory)

    def finish(self) -> None:
        if self._plan:
            inventory = Inventory(self._plan)
            for path in inventory.done:
                drop_spare(path)
            self._show(self._plan, inventory)

    @staticmethod
    def _show(plan: Plan, inventory: Inventory) -> None:
        show(plan.folder, {name: path for name, path in plan.view.items() if path.parent in inventory.done}, plan.jobs)

    @cached_property
    def _inventory(self) -> Inventory:
        """Not known before Snakemake builds its graph. Forcing a target forces the rules that do its work."""
        assert self._plan
        dag = self._workflow.dag
        rules = {name for rule in dag.forcerules for name in TARGETS.get(rule.name, [rule.name])}
        return Inventory(self._plan, lambda job: RULES[job.stage] in rules or str(job.path) in dag.forcefiles)

    def _marked(self, inputs: list[Path]) -> list[str]:
        """An input that this run leaves alone is ancient, so that no file time starts a job."""
        remade = self._inventory.remade if self._plan else set()
        return [str(path) if path in remade else ancient(str(path)) for path in inputs]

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
