"""The workflow through `--profile slurm`, with real jobs on the cluster that slurm.sh starts."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest
import yaml
from toys import ROOT, jobs_of, semaug, toy_config, write_config

from semaug.runner.slurm import seconds
from semaug.store.records import record

SLURM = ("--profile", "slurm")
LOCAL = ("--cores", "2", "--max-threads", "1")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def folder_for(path, config=None, cluster=None, **profile):
    """A working folder with the shipped profile, but quick to poll and with one thread a job, as in LOCAL."""
    (path / "slurm").mkdir(parents=True)
    write_config(path, toy_config(path) | (config or {}))
    shipped = yaml.safe_load((ROOT / "slurm/config.yaml").read_text())
    shipped["default-resources"] |= cluster or {}
    shipped["set-threads"] = dict.fromkeys(shipped["set-threads"], 1)
    quick = {"slurm-init-seconds-before-status-checks": 5, "seconds-between-status-checks": 5, "latency-wait": 5}
    write_config(path / "slurm", shipped | quick | profile)
    return path


def submitted(folder):
    """(rule, state, id, restarts, GPUs) of each job from this folder, oldest first."""
    jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in slurm("scontrol", "-o", "show", "job").splitlines()]
    return [
        (
            re.match(r"rule_(.*?)_wildcards", job["Comment"])[1],
            job["JobState"],
            job["JobId"],
            int(job["Restarts"]),
            "TresPerJob" in job,
        )
        for job in sorted(jobs, key=lambda job: int(job.get("JobId", 0)))
        if job.get("WorkDir") == str(folder)
    ]


def until(condition, patience=300, pause=0.2):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


@pytest.fixture
def start():
    """Starts Snakemake in the background, and ends whatever is left of it afterwards."""
    runs = []

    def run(folder, *arguments):
        with (folder / "snakemake.log").open("ab") as log:
            command = [sys.executable, "-m", "semaug", "run", *arguments]
            runs.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        return runs[-1]

    yield run
    for process in runs:
        process.kill()
    slurm("scancel", "--user", "root")


def succeeds(run, folder):
    assert run.wait(900) == 0, (folder / "snakemake.log").read_text()


def weights(folder):
    return (folder / "results/toy/models/reverse/weights.safetensors").read_bytes()


def log_of(folder, stage):
    return "".join(path.read_text() for path in (folder / "results/store/logs" / stage).glob("*.log"))


def trainer_of(folder):
    """The training process of one of this test's own jobs."""
    for process in psutil.process_iter(["cmdline", "cwd", "name"]):
        command = process.info["cmdline"] or []
        if process.info["cwd"] == str(folder) and "build" in command and "reverse" in " ".join(command):
            return process
    return None


@pytest.fixture(scope="module")
def long_training(tmp_path_factory):
    """Settings under which training lasts long enough to interrupt, and the weights of an unbroken run."""
    folder = tmp_path_factory.mktemp("unbroken")
    train = {"updates": 4000, "batch_tokens": 256, "validate_every": 100, "patience": None}
    write_config(folder, toy_config(folder, train=train))
    semaug(folder, "run", "reverse", *LOCAL)
    return {"train": train}, weights(folder)


def test_the_workflow_gives_the_results_of_a_local_run_and_a_new_hbar_submits_only_what_follows(tmp_path, start):
    config = {"shards": {"prepare": 2, "synthesize": 2}, "synthesis": {"block": 100}}
    config["train"] = {"updates": 150, "batch_tokens": 256, "validate_every": 50}
    cluster = folder_for(tmp_path / "cluster", config, precommand="echo loaded >> modules.txt")
    local = folder_for(tmp_path / "local", config | {"shards": {}})
    run = start(cluster, *SLURM)
    semaug(local, "run", *LOCAL)
    succeeds(run, cluster)
    for name in ("scores.tsv", "synthesis.tsv", "models/scn/weights.safetensors"):
        assert (cluster / "results/toy" / name).read_bytes() == (local / "results/toy" / name).read_bytes()
    first = submitted(cluster)
    assert {(state, gpu) for _, state, _, _, gpu in first} == {("COMPLETED", False)}
    assert not {"write_report", "write_sweep", "all"} & {rule for rule, *_ in first}
    assert len((cluster / "modules.txt").read_text().split()) >= len(first)

    succeeds(start(cluster, *SLURM, "--config", "hbar=1.5"), cluster)
    expected = {
        "measure_samples": 1,
        "sample_shard": 2,
        "merge_shards": 1,
        "train_system": 2,
        "validate_system": 2,
        "score_system": 2,
    }
    assert Counter(rule for rule, *_ in submitted(cluster)[len(first) :]) == expected

    (cluster / "train.en").touch()
    (cluster / "moved").mkdir()
    for language in ("en", "de"):
        shutil.move(cluster / f"train.{language}", cluster / "moved")
    assert jobs_of(cluster, *SLURM, "--config", "data={train: moved/train}") == {}


def test_training_outlasts_the_time_limit_without_using_a_retry(tmp_path, start, long_training):
    config, unbroken = long_training
    folder = folder_for(tmp_path, config, {"time_limit": 1}, retries=0)
    semaug(folder, "run", "prepare", *LOCAL)
    run = start(folder, "reverse", *SLURM)
    until(lambda: "update 100 " in log_of(folder, "trained"))
    trainer = trainer_of(folder)
    trainer.suspend()  # so that the minute runs out however fast this machine is
    until(lambda: seconds(slurm("squeue", "--noheader", "--jobs", submitted(folder)[0][2], "--format", "%L")) < 22)
    trainer.resume()
    succeeds(run, folder)
    [(_, state, _, restarts, _)] = submitted(folder)
    assert (state, restarts >= 1) == ("COMPLETED", True)
    assert weights(folder) == unbroken


def test_training_survives_scancel_and_a_kill_in_mid_save(tmp_path, start, long_training):
    config, unbroken = long_training
    folder = folder_for(tmp_path, config | {"engine": {"checkpoint_minutes": 0.002}})
    semaug(folder, "run", "prepare", *LOCAL)
    run = start(folder, "reverse", *SLURM)
    until(lambda: "update 100 " in log_of(folder, "trained"))
    slurm("scancel", submitted(folder)[0][2])
    until(lambda: "was stopped after update" in log_of(folder, "trained"), pause=0.01)

    until(lambda: "resuming after update" in log_of(folder, "trained"))
    trainer, [scratch] = trainer_of(folder), folder.glob("results/store/work/trained/*/scratch-*")

    def caught_saving():
        trainer.suspend()
        until(lambda: trainer.status() == psutil.STATUS_STOPPED, pause=0.001)
        return any(scratch.glob(".*")) or trainer.resume()

    until(caught_saving, pause=0.003)
    trainer.kill()
    succeeds(run, folder)
    assert [state for _, state, *_ in submitted(folder)] == ["CANCELLED", "FAILED", "COMPLETED"]
    assert weights(folder) == unbroken


@pytest.mark.parametrize("orphan_ends", ["before the restart", "while its successor is queued"])
def test_after_snakemake_is_killed_the_documented_command_finishes_the_run(tmp_path, start, orphan_ends):
    folder = folder_for(tmp_path, cluster={"slurm_partition": "held"})
    semaug(folder, "run", "prepare", *LOCAL)
    run = start(folder, "reverse", *SLURM)
    until(lambda: submitted(folder))
    run.send_signal(signal.SIGKILL)
    run.wait()

    def let_the_orphan_end():
        release(folder, 0)
        until(lambda: submitted(folder)[0][1] == "COMPLETED")
        return record(next((folder / "results/store/trained").iterdir()))

    made = let_the_orphan_end() if orphan_ends == "before the restart" else None
    semaug(folder, "run", "--unlock")
    run = start(folder, "reverse", *SLURM)
    if not made:
        until(lambda: len(submitted(folder)) == 2)
        made = let_the_orphan_end()
        release(folder, 1)
    succeeds(run, folder)
    assert record(next((folder / "results/store/trained").iterdir())) == made  # nothing was trained twice
    assert weights(folder)


def test_a_job_that_truly_fails_is_not_retried_for_ever(tmp_path, start):
    """It is granted a stand-in GPU, which torch cannot use. It must not train on the CPU instead."""
    folder = folder_for(tmp_path, {"device": "auto"}, retries=1)
    semaug(folder, "run", "prepare", *LOCAL)
    assert start(folder, "reverse", *SLURM).wait(300) == 1
    assert [(state, restarts, gpu) for _, state, _, restarts, gpu in submitted(folder)] == [("FAILED", 0, True)] * 2
    assert "was given a GPU" in log_of(folder, "trained")


def release(folder, number=0):
    slurm("scontrol", "update", f"JobId={submitted(folder)[number][2]}", "Partition=main")


def test_a_queued_job_keeps_its_settings_when_the_config_is_edited(tmp_path, start):
    folder = folder_for(tmp_path, cluster={"slurm_partition": "held"}, retries=0)
    semaug(folder, "run", "prepare", *LOCAL)
    run = start(folder, "reverse", *SLURM)
    until(lambda: submitted(folder))
    config = yaml.safe_load((folder / "config.yaml").read_text())
    write_config(folder, config | {"source": "de", "target": "en", "train": {"updates": 3}})
    release(folder)
    succeeds(run, folder)
    [made] = (folder / "results/store/trained").iterdir()
    assert (record(made).results["updates"], (made / "model/model.json").read_text().count('"source": "de"')) == (8, 1)
    assert jobs_of(folder)["prepare_corpus"] == jobs_of(folder)["train_reverse"] == 1  # the swap reuses nothing


def test_a_corpus_edited_under_a_queued_job_fails_it_even_with_its_old_mtime(tmp_path, start):
    folder = folder_for(tmp_path, cluster={"slurm_partition": "held"}, retries=0)
    run = start(folder, "prepare", *SLURM)
    until(lambda: submitted(folder))
    stat = (folder / "train.en").stat()
    (folder / "train.en").write_text((folder / "train.en").read_text().replace("one", "six", 1))
    os.utime(folder / "train.en", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    release(folder)
    assert run.wait(300) == 1
    assert "has changed since" in log_of(folder, "tokenized")
    assert not list(folder.glob("results/store/tokenized/*"))


def test_a_full_disk_leaves_no_artefact_and_the_run_finishes_once_there_is_room(tmp_path, start):
    folder, roomy = folder_for(tmp_path / "full", retries=0), folder_for(tmp_path / "roomy")
    (store := folder / "results/store").mkdir(parents=True)
    slurm("mount", "-t", "tmpfs", "-o", "size=50m", "tmpfs", store)
    semaug(folder, "run", "prepare", *LOCAL)
    slurm("mount", "-o", f"remount,size={shutil.disk_usage(store).used + 300_000}", store)
    assert start(folder, "reverse", *SLURM).wait(300) == 1
    assert "No space left" in log_of(folder, "trained")
    assert "Traceback" not in log_of(folder, "trained")
    assert not list(store.glob("trained/*"))
    slurm("mount", "-o", "remount,size=50m", store)
    succeeds(start(folder, "reverse", *SLURM), folder)
    semaug(roomy, "run", "reverse", *LOCAL)
    assert weights(folder) == weights(roomy)
    slurm("umount", store)
