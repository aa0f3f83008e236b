"""What each rule asks of the cluster, or of this machine."""

import math
from collections.abc import Callable
from typing import Any

from semaug.gpus import local_gpus
from semaug.jobs.base import Computation, Job, Needs
from semaug.runner.gpus import SLOTS, shares_a_gpu
from semaug.runner.profile import read_as_typed
from semaug.settings.section import Count, Section, validated

ALL_CORES = 1024  # Snakemake lowers it to --cores
CLUSTER_THREADS = 2
LEAST_THREADS = 2  # of a job that shares a GPU: one drives it, and one prepares batches or text
SPARE_MINUTES = 10


class Cluster(Section):
    """Our own entries among the profile's `default-resources`."""

    time_limit: Count = 1440  # minutes
    gpu_partition: str | None = None
    gpu_type: str | None = None


def cluster_of(workflow: Any) -> Cluster:
    """Also mends how Snakemake reads the profile and talks to Slurm, so it must precede the rules."""
    from semaug.runner import executors  # which only a running Snakemake has use for

    executors.install()
    if not workflow.remote_exec:  # a job is handed the result
        read_as_typed(workflow.resource_settings)
    defaults = workflow.resource_settings.default_resources
    given = dict(entry.split("=", 1) for entry in (defaults.args if defaults else []))
    ours = {key: value.strip("'\"") for key, value in given.items() if key in Cluster.model_fields}
    return validated(Cluster, ours, "the profile's default-resources")


def uses_gpu(job: Job) -> bool:
    return isinstance(job, Computation) and job.device != "cpu"


def resources(cluster: Cluster, job_of: Callable[[Any], Job], gpus_of: Callable[[], int]) -> dict[str, Any]:
    """A rule's `resources:`. Each retry asks for more. A profile's `set-resources` overrides any of them."""

    def runtime(wildcards: Any, attempt: int) -> int:
        job = job_of(wildcards)
        seconds = job.needs.seconds(uses_gpu(job)) / max(1, gpus_of())
        return min(cluster.time_limit, math.ceil(SPARE_MINUTES + seconds / 30) << (attempt - 1))

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return math.ceil(job_of(wildcards).needs.memory_mb * max(1, gpus_of()) * (1 + attempt) / 2)

    return {"runtime": runtime, "mem_mb": mem_mb, "nodes": 1}


def gpu_resources(cluster: Cluster) -> dict[str, Any]:
    wishes = {"slurm_partition": cluster.gpu_partition, "gpu_model": cluster.gpu_type}
    return {"gpu": 1} | {name: value for name, value in wishes.items() if value}


def local_threads(cores: int | None, gpus: int, needs: Needs) -> int:
    """A job on `gpus` of this machine's GPUs takes their share of its cores, so that other jobs fit beside it."""
    if not cores or cores > ALL_CORES:  # a cluster, whose profile has no line for this rule
        return CLUSTER_THREADS
    present = len(local_gpus()) if gpus else 0
    if not present:
        return ALL_CORES
    threads = max(1, cores * min(gpus, present) // present)
    return threads // SLOTS if threads >= SLOTS * LEAST_THREADS and shares_a_gpu(needs, gpus) else threads
