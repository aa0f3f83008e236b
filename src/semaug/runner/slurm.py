"""Carrying one training over several Slurm jobs.

Snakemake counts a time-out as a failure. So a trainer stops by itself before the limit and puts its own job back in
the queue, while Snakemake goes on waiting for that job.
"""

import logging
import math
import os
import subprocess
import time

from semaug.errors import SemaugError
from semaug.runner.gpus import OWN_JOB

log = logging.getLogger(__name__)

MARGIN_SHARE = 0.05  # of the time left at the start, kept for one validation and one checkpoint
MARGIN_SECONDS = (25, 600)
END_SECONDS = 120  # that Slurm may take to end a requeued job


def deadline() -> float:
    """The `time.monotonic()` by which this job should save and leave."""
    # A job that is not ours to restart, such as a user's own allocation around Snakemake, has no deadline.
    if not (job := os.environ.get(OWN_JOB)):
        return math.inf
    try:
        left = seconds(_ask("squeue", "--noheader", "--jobs", job, "--format", "%L"))
    except SemaugError as error:
        log.warning(f"training cannot requeue itself, and relies on retries: {error}")
        return math.inf
    least, most = MARGIN_SECONDS
    return time.monotonic() + left - min(most, max(least, left * MARGIN_SHARE))


def seconds(text: str) -> float:
    """From Slurm's [days-][hours:]minutes:seconds. Words such as UNLIMITED mean no limit."""
    days, _, clock = text.strip().rpartition("-")
    if not clock.replace(":", "").isdigit():
        return math.inf
    return int(days or 0) * 86_400 + sum(int(part) * math.pow(60, i) for i, part in enumerate(clock.split(":")[::-1]))


def requeue() -> None:
    """Never returns, unless by an error: Slurm ends this process."""
    _ask("scontrol", "requeue", os.environ[OWN_JOB])
    time.sleep(END_SECONDS)
    raise SemaugError("Slurm did not end this job after requeueing it")


def _ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SemaugError(f"{command[0]} failed: {error}") from None
    if done.returncode:
        raise SemaugError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
