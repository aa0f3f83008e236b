"""Snakemake's Slurm executors, mended where a run would hang or a cluster would refuse its jobs.

The plugins have no hooks for this, so `install` replaces parts of them. tests/unit/runner drives the result.
"""

import os
import re
import shlex
import subprocess
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake_executor_plugin_slurm as slurm  # type: ignore[import-untyped]
import snakemake_executor_plugin_slurm_jobstep as jobstep  # type: ignore[import-untyped]
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry  # type: ignore[import-untyped]

from semaug.gpus import cluster_resources
from semaug.runner.profile import GPU_GRES

CONTROLLER = ("SLURM_CONF", "SLURM_CONF_SERVER")  # how Slurm's commands find it
FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}
GONE = "no longer listed"
UNCERTAIN = {"PREEMPTED", "NODE_FAIL", GONE}  # Slurm may yet requeue the job, or its mark may yet appear
BACK_OFF_SECONDS, LONGEST_PAUSE_SECONDS = 10, 180


@cache
def install() -> None:
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    slurm.set_gres_string = gpu_flags
    slurm.delete_slurm_environment = _leave_allocation
    step_gpus = jobstep.get_gpu_setting
    # A step that asks for no GPUs has all those of its job.
    jobstep.get_gpu_setting = lambda job: "" if "gpu" in job.resources.get("gres", "") else step_gpus(job)
    jobstep.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": _start_step})


class Executor(slurm.Executor):  # type: ignore[misc]
    """The plugin's executor, but it notices every end of a job.

    A job that succeeds leaves a mark, so its fate is known after Slurm has forgotten it, and without accounting.
    """

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._doubted: set[str] = set()  # jobs whose state was uncertain at the last poll
        if "SLURM_JOB_ID" in os.environ:  # Snakemake's own small job has no memory for a model
            workflow._localrules -= {name for name in workflow._localrules if name.endswith("import_model")}
        _check_gpu_type(workflow.resource_settings.default_resources)
        super().__init__(workflow, logger)

    def get_job_exec_suffix(self, job: Any) -> str:
        return shlex.join(["touch", str(self._mark(job))])

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        states = await self._states() if active_jobs else None
        doubted, self._doubted, quiet = self._doubted, set(), bool(active_jobs)
        for submitted in active_jobs:
            number, log = submitted.external_jobid, submitted.aux["slurm_logfile"]
            state = "unknown, since squeue failed" if states is None else states.get(number, GONE)
            quiet &= state not in {"COMPLETED", *FAILED, *UNCERTAIN}
            if state == "COMPLETED" or (state == GONE and self._mark(submitted.job).exists()):
                self.report_job_success(submitted)
                if not self.workflow.executor_settings.keep_successful_logs:
                    log.unlink(missing_ok=True)
            elif state in FAILED or (state in UNCERTAIN and number in doubted):
                message = f"Slurm job {number} did not finish: its state is {state}. "
                self.report_job_error(submitted, msg=message, aux_logs=[str(log)])
            else:
                if state in UNCERTAIN:
                    self._doubted.add(number)
                yield submitted
        self.next_seconds_between_status_checks: float = (
            min(self.next_seconds_between_status_checks + BACK_OFF_SECONDS, LONGEST_PAUSE_SECONDS)
            if quiet
            else self.workflow.executor_settings.init_seconds_before_status_checks
        )

    async def _states(self) -> dict[str, str] | None:
        """Of all this run's jobs that Slurm still knows, in hidden partitions too."""
        command = slurm.query_job_status_squeue(self.run_uuid) + " --all --array"
        command += " --clusters=all" if self._submitted_job_clusters else ""
        async with self.status_rate_limiter:
            states: dict[str, str] | None = (await slurm.query_job_status(command, self.logger))[0]
        if states is None:
            self.logger.warning(f"`{command}` failed, and will be tried again")
        return states

    def _mark(self, job: Any) -> Path:
        return Path(self.tmpdir) / f"{job.jobid}-{job.attempt}.finished"


def gpu_flags(job: Any) -> str:
    """sbatch's flags for GPUs: `--gres` if the job's `gres` names them, and otherwise `--gpus`, but never both."""
    count, kind = job.resources.get("gpu"), job.resources.get("gpu_model")
    gres, flags = [], []
    for entry in filter(None, job.resources.get("gres", "").split(",")):
        if not (named := GPU_GRES.fullmatch(entry)) or count is None:
            gres.append(entry)
        elif count:
            gres.append(_joined("gpu", named["type"] or kind, count))
    if gres:
        flags.append(f"--gres={','.join(gres)}")
    if (count or (kind and count is None)) and not any(map(GPU_GRES.fullmatch, gres)):
        flags.append(f"--gpus={_joined(kind, count or 1)}")
    return " " + shlex.join(flags)


def _check_gpu_type(defaults: Any) -> None:
    """sbatch would refuse it only after the stages without a GPU. A site may take a part of a name for the whole."""
    if "gpu_type" not in defaults or {"cluster", "clusters", "slurm_cluster"} & set(defaults):
        return
    kind = defaults["gpu_type"].value
    known = sorted(set(re.findall(r"gpu:([^:,(\s]+):\d", cluster_resources())))
    if known and not any(kind.lower() in name.lower() for name in known):
        raise WorkflowError(f"the profile's gpu_type is {kind!r}, but this cluster has only {', '.join(known)}")


def _joined(*parts: object) -> str:
    return ":".join(str(part) for part in parts if part)


def _leave_allocation() -> None:
    """Jobs must not inherit the settings of an allocation around Snakemake."""
    for name in [name for name in os.environ if name.startswith("SLURM_") and name not in CONTROLLER]:
        del os.environ[name]


def _start_step(command: str, env: dict[str, str], **options: Any) -> subprocess.Popen[str]:
    controller = {name: os.environ[name] for name in CONTROLLER if name in os.environ}
    return subprocess.Popen(command, env=env | controller, **options)
