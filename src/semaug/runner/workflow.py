"""What the Snakefile asks of the package."""

import atexit
import os
import sys
import sysconfig
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from semaug.errors import SemaugError
from semaug.files import workflow_folder
from semaug.jobs.base import Computation, Job
from semaug.jobs.kinds import KINDS, load_job
from semaug.jobs.prepare import Download
from semaug.plan.inventory import Inventory
from semaug.plan.plan import Plan
from semaug.runner import resources
from semaug.runner.gpus import OWN_JOB
from semaug.runner.hooks import Hooks
from semaug.runner.status import left_to_do
from semaug.settings.loading import CONFIG, load_config
from semaug.store.paths import STORE, beside, keep_caches_here
from semaug.store.records import whole_record
from semaug.store.spares import drop_spare, keep_spare
from semaug.store.view import Owner, View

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

NOT_SHARED = str(STORE / "not-in-the-shared-cache")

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
                files = workflow.overwrite_configfiles or []
                self._plan = plan = Plan(load_config(files, config))
                owner = Owner(config=list(map(os.path.relpath, files or [CONFIG])), corpora=plan.corpora)
                self._view = View(plan.folder, owner, plan.config.flat)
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
        """The parents of an artefact in the shared cache. Any other gets a missing input, so its own rule makes it."""
        job = self._job(wildcards.stage, wildcards)
        return self._marked(job.parents) if self._plan and job.path in self._inventory.shared else [NOT_SHARED]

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
            assert self._inventory
            downloads = [path for path, job in self._plan.jobs.items() if isinstance(job, Download)]
            return list(map(str, downloads if name == "download" else self._plan.targets[name]))

        return lookup

    def _start(self) -> None:
        """Save what each job is to do, and protect what Snakemake is about to delete."""
        assert self._plan
        doomed = {Path(file) for job in self._workflow.dag.needrun_jobs() for file in job.output}
        for path, job in self._plan.jobs.items():
            job.save()
            if path in self._inventory.forced:
                drop_spare(path)
            elif path in doomed and path.exists() and job.shareable:
                if whole_record(path):
                    keep_spare(path, path)
                else:
                    _say(f"semaug: files of {path} are missing or damaged, so it is made again.")
        self._refresh(self._inventory)

    def _finish(self, succeeded: bool) -> None:
        assert self._plan
        inventory = Inventory(self._plan)
        for path in inventory.done:
            drop_spare(path)
        notes = self._refresh(inventory)
        ending = self._ending(inventory) if succeeded else [f"The run failed. Each job's log is in {STORE / 'logs'}/."]
        atexit.register(_say, "", *notes, *ending)  # after Snakemake's own last lines

    def _refresh(self, inventory: Inventory) -> list[str]:
        assert self._plan
        finished = {name: path for name, path in self._plan.view.items() if path.parent in inventory.done}
        return self._view.refresh(finished, self._plan.jobs)

    def _ending(self, inventory: Inventory) -> list[str]:
        """The verdict and the report's path, as far as they exist."""
        assert self._plan
        folder, report = self._plan.folder, self._plan.view.get("report.html")
        if report and report.parent in inventory.done:
            return [report.with_name("verdict.txt").read_text(encoding="utf-8"), f"Report: {folder / report.name}"]
        later = f"The report will be {folder / report.name}" if report else ""
        return [left_to_do(self._plan, inventory), later or f"Results: {folder}/"]

    @cached_property
    def _inventory(self) -> Inventory:
        """What is stored and what is to do. It is first asked for while Snakemake builds its graph."""
        assert self._plan
        hooks = Hooks(self._workflow)
        rules = {name for rule in hooks.forced_rules for name in TARGETS.get(rule, [rule])}
        inventory = Inventory(self._plan, lambda job: RULES[job.stage] in rules or hooks.is_forced(job.path))
        hooks.force(path for path in inventory.remade if path.exists())
        hooks.ignore_provenance(under=STORE)
        hooks.around_the_run(self._start, self._finish)
        if self._workflow.dryrun:
            atexit.register(_say, "", *self._ending(inventory))
        return inventory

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


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
