"""What the rules ask of the package: paths, inputs and resources."""

import os
import re
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from semaug.errors import SemaugError
from semaug.files import workflow_folder
from semaug.jobs.base import Computation, Job
from semaug.jobs.kinds import KINDS, load_job
from semaug.runner import resources
from semaug.runner.execution import Execution
from semaug.runner.gpus import OWN_JOB
from semaug.runner.hooks import Hooks
from semaug.settings.config import parse_config
from semaug.settings.loading import CONFIG, load_config
from semaug.store.paths import RESULTS, STORE, beside, keep_caches_here

NOTHING = str(STORE / "nothing")  # a missing input, which leaves an output to another rule

Lookup = Callable[[Any], list[str]]


def _kind(rule: str) -> type[Job]:
    [kind] = (kind for kind in KINDS.values() if rule in kind.made_by)
    return kind


class Experiment:
    """The experiment of a Snakefile. The main process plans, and a cluster job uses only what was saved for it."""

    def __init__(self, workflow: Any, config: dict[str, Any], checkpoints: Any) -> None:
        # So that rules find this installation's `semaug` command even if its environment is not activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        keep_caches_here()
        self._workflow, self._hooks = workflow, Hooks(workflow, checkpoints)
        self._execution: Execution | None = None
        whole = "data" in config and not workflow.modifier.is_main_snakefile()  # a module may be given its own
        files = [] if whole else list(map(os.path.relpath, workflow.overwrite_configfiles or []))
        if workflow.remote_exec and "SLURM_JOB_ID" in os.environ:  # submitted for this one rule, so it may restart
            os.environ[OWN_JOB] = os.environ["SLURM_JOB_ID"]
        try:
            self._cluster = resources.cluster_of(workflow)
            with suppress(*[SemaugError] * workflow.remote_exec):  # only users' rules read it there
                settings = parse_config(config) if whole else load_config(list(map(Path, files)), config)
                config |= settings.given
            if not workflow.remote_exec:
                self._check_conda()
                self._execution = Execution(settings, files or [str(CONFIG)] * (not whole), self._hooks)
        except SemaugError as error:
            raise SystemExit(f"semaug: {error}") from None
        self.folder = self._execution.plan.folder if self._execution else RESULTS / "none"

    @staticmethod
    def output(kind: type[Job] | None = None) -> str:
        return str(STORE / (kind.stage if kind else "{stage}") / "{name}")

    def log(self, kind: type[Job] | None = None) -> str:
        return str(beside("logs", Path(self.output(kind))))

    def input(self, kind: type[Job], *fields: str) -> Lookup:
        """The artefacts that these fields of a job name."""
        return lambda wildcards: self._marked(self._job(kind.stage, wildcards).paths(*fields))

    def target(self, name: str) -> Lookup:
        return lambda _: list(
            map(str, self._execution.wanted(lambda plan: plan.targets[name]) if self._execution else [])
        )

    def shared(self, wildcards: Any) -> list[str]:
        """The parents of an artefact that the shared cache can supply."""
        if self._execution and (job := self._job(wildcards.stage, wildcards)).path in self._execution.inventory.shared:
            return self._marked(job.parents)
        return [NOTHING]

    def shown(self, wildcards: Any) -> list[str]:
        """The artefact behind a result in the view."""
        assert self._execution
        return self._marked([self._execution.showing(wildcards.item)[1].parent])

    def item(self, wildcards: Any) -> tuple[str, Path]:
        assert self._execution
        return self._execution.showing(wildcards.item)

    def names(self, folders: bool) -> str:
        """The pattern of the view's folders, or of its files, those in the folders included."""
        view = self._execution.plan.view if self._execution else {}
        patterns = [
            re.escape(name) + "/[^/]+" * (not folders and not path.suffix)
            for name, path in view.items()
            if not (folders and path.suffix)
        ]
        return "|".join(patterns) or "(?!)"

    def awaited(self, _: Any) -> list[str]:
        return self._execution.awaited if self._execution else []

    def resources(self, rule: str) -> dict[str, Any]:
        kind = _kind(rule)
        asked = resources.resources(self._cluster, lambda w: self._job(kind.stage, w), lambda: self._hooks.gpus(rule))
        if not issubclass(kind, Computation):
            return asked | {"gpu": 0}
        if self._execution and self._execution.plan.config.device == "cpu":  # whatever the profile offers
            self._workflow.resource_settings.overwrite_resources.get(self._hooks.name(rule), {})["gpu"] = 0
            return asked | {"gpu": 0}
        return asked | resources.gpu_resources(self._cluster)

    def threads(self, rule: str) -> Callable[[Any], int]:
        def threads(wildcards: Any) -> int:
            needs = self._job(_kind(rule).stage, wildcards).needs
            return resources.local_threads(self._workflow.resource_settings.cores, self._hooks.gpus(rule), needs)

        return threads

    def _marked(self, inputs: list[Path]) -> list[str]:
        """An input that this run leaves alone is ancient, so that no file time starts a job."""
        remade = self._execution.inventory.remade if self._execution else set()
        return [str(path) if path in remade else ancient(str(path)) for path in inputs]

    def _job(self, stage: str, wildcards: Any) -> Job:
        artefact: Path = STORE / stage / wildcards.name
        return self._execution.plan.jobs[artefact] if self._execution else load_job(artefact)

    def _check_conda(self) -> None:
        conda = any(method.name == "CONDA" for method in self._workflow.deployment_settings.deployment_method)
        if conda and Path.cwd().resolve() != workflow_folder():
            raise SemaugError("--sdm conda installs the clone that it is run in, so run it from the root of a clone")
