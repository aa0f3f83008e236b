"""What jobs ask of a cluster or a workstation. tests/cluster runs them on a real Slurm."""

import math
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from toys import semaug, toy_config, write_config

from semaug import gpus
from semaug.jobs.base import Needs
from semaug.plan.needs import Estimates, importing
from semaug.runner.gpus import claim
from semaug.runner.resources import Cluster, local_threads, resources
from semaug.runner.slurm import seconds
from semaug.settings.config import parse_config

NETWORKS = {
    "train_reverse",
    "train_start",
    "train_system",
    "sample_shard",
    "measure_samples",
    "validate_system",
    "score_system",
}


def asked(folder, *arguments):
    done = semaug(folder, "run", "--dry-run", "--profile", "slurm", *arguments)
    jobs = re.findall(r"rule (\w+):.*?resources: (.*?)\n", done.out + done.err, re.DOTALL)
    return {rule: dict(entry.split("=") for entry in line.split(", ")) for rule, line in jobs}


def test_only_rules_that_run_networks_ask_for_gpus_and_none_on_a_cpu(tmp_path):
    jobs = asked(tmp_path)
    assert {rule for rule, wants in jobs.items() if wants.get("gpu") == "1"} == NETWORKS
    assert all(int(wants["mem_mb"]) and int(wants["runtime"]) for wants in jobs.values())
    assert {wants.get("gpu", "0") for wants in asked(tmp_path, "--config", "device=cpu").values()} == {"0"}


def test_an_edited_profile_sets_the_limit_and_the_names(tmp_path):
    write_config(tmp_path, toy_config(tmp_path, device="auto", model={"preset": "big"}, train={"updates": 300_000}))
    semaug(tmp_path, "init", "--slurm")
    profile = tmp_path / "slurm/config.yaml"
    edited = re.sub(r"# (slurm_partition|gpu_partition|gpu_type)", r"\1", profile.read_text())
    profile.write_text(edited.replace("1440", "600").replace("train_start: {gpu: 1}", "train_start: {gpu: 4}"))
    jobs = asked(tmp_path)
    start, prepare = jobs["train_start"], jobs["prepare_corpus"]
    assert [start[key] for key in ("runtime", "gpu", "slurm_partition", "gpu_model")] == ["600", "4", "gpu", "h100"]
    assert int(start["mem_mb"]) > 3 * int(jobs["train_reverse"]["mem_mb"]) > 9 * int(prepare["mem_mb"])
    assert (prepare["slurm_partition"], "gpu_model" in prepare, int(prepare["runtime"]) < 20) == ("cpu", False, True)
    assert "exists already" in semaug(tmp_path, "init", "--slurm", check=False).err
    assert "600" in profile.read_text()


def test_the_profiles_names_reach_every_rule_as_typed(tmp_path):
    write_config(tmp_path, toy_config(tmp_path, device="auto"))
    semaug(tmp_path, "init", "--slurm")
    profile = tmp_path / "slurm/config.yaml"
    typed = "  slurm_account: 0123\n  slurm_partition: all\n  gpu_partition: '1e3'\n  gpu_type: 3090\n  qos:\n"
    edited = profile.read_text().replace("default-resources:\n", f"default-resources:\n{typed}")
    own = "train_start: {gpu: 1, slurm_partition: 2-1, qos: \"'long' if attempt == 1 else 'short'\"}"
    profile.write_text(edited.replace("train_start: {gpu: 1}", own))
    jobs = asked(tmp_path)
    assert {wants["slurm_account"] for wants in jobs.values()} == {"0123"}
    rules = ("prepare_corpus", "train_reverse", "train_start")
    assert [jobs[rule]["slurm_partition"] for rule in rules] == ["all", "1e3", "2-1"]
    assert [jobs[rule].get("qos") for rule in rules] == [None, None, "long"]
    assert jobs["train_reverse"]["gpu_model"] == "3090"


def test_sampling_and_importing_ask_for_the_memory_of_loading_a_model_not_of_training_it(tmp_path):
    config, parameters = parse_config(toy_config(tmp_path)), 3_300_000_000
    estimates, float32_mb = Estimates([], parameters), 4 * parameters / 1e6
    for needs in (estimates.decoding([], 3), importing(parameters)):
        assert 2 * float32_mb < needs.memory_mb < 3 * float32_mb < estimates.training(config.train, 1).memory_mb


def test_each_retry_asks_for_more_but_never_past_the_limit():
    job = SimpleNamespace(needs=Needs(cpu_seconds=3000, memory_mb=1000))
    wants = resources(Cluster(time_limit=300), lambda _: job, lambda: 0)
    assert [wants["runtime"](None, attempt) for attempt in (1, 2, 3)] == [110, 220, 300]
    assert [wants["mem_mb"](None, attempt) for attempt in (1, 2, 3)] == [1000, 1500, 2000]


def test_slurms_times_are_read():
    times = ["0:59", "12:03\n", "1:00:00", "2-01:00:05", "UNLIMITED", "NOT_SET", ""]
    assert list(map(seconds, times)) == [59, 723, 3600, 176_405, math.inf, math.inf, math.inf]


@pytest.fixture
def three_gpus(here, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")  # an allocation around the whole run shares nothing out
    monkeypatch.setenv(gpus.VISIBLE, "4,5,6")
    gpus.local_gpus.cache_clear()
    yield
    gpus.local_gpus.cache_clear()


@pytest.mark.usefixtures("three_gpus")
def test_local_jobs_get_gpus_of_their_own_and_wait_when_none_is_free():
    def claimed():
        with claim(1):
            return os.environ[gpus.VISIBLE]

    assert (local_threads(12, 1), local_threads(12, 2)) == (4, 8)
    with ThreadPoolExecutor() as pool, claim(2):
        assert os.environ[gpus.VISIBLE] == "4,5"
        with ExitStack() as second:
            second.enter_context(claim(1))
            assert os.environ[gpus.VISIBLE] == "6"
            third = pool.submit(claimed)
            assert wait([third], timeout=0.3).not_done
        assert third.result() == "6"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("echo gpu:a100:4", True), ("echo '(null)'", False), ("echo no gpu >&2; false", False)],
)
def test_slurm_counts_as_a_gpu_only_if_a_cluster_answers_and_has_one(tmp_path, monkeypatch, answer, expected):
    (sinfo := tmp_path / "sinfo").write_text(f"#!/bin/sh\n{answer}\n")
    sinfo.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(gpus, "local_gpus", list)
    assert gpus.has_gpu("auto") is expected


def test_no_cache_is_written_to_the_home_folder(again, tmp_path):
    (home := tmp_path / "home").mkdir()
    shutil.rmtree(again / "results/store/cache")
    semaug(again, "run", "--cores", "1", "--config", "name=other", env={"HOME": str(home), "XDG_CACHE_HOME": ""})
    assert list((again / "results/store/cache/matplotlib").iterdir())
    assert not list(home.rglob("*"))
