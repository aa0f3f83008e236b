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
from semaug.plan.plan import Plan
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
        with claim(1, Needs()):
            return os.environ[gpus.VISIBLE]

    assert (local_threads(12, 1, Needs()), local_threads(12, 2, Needs())) == (4, 8)
    with ThreadPoolExecutor() as pool, claim(2, Needs()):
        assert os.environ[gpus.VISIBLE] == "4,5"
        with ExitStack() as second:
            second.enter_context(claim(1, Needs()))
            assert os.environ[gpus.VISIBLE] == "6"
            third = pool.submit(claimed)
            assert wait([third], timeout=0.3).not_done
        assert third.result() == "6"


SMALL = Needs(gpu_mb=6000)


@pytest.fixture
def cards(three_gpus, tmp_path, monkeypatch):
    """A function that has a stand-in for nvidia-smi list these cards."""

    def install(*lines):
        (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in lines))
        smi.chmod(0o755)
        gpus.shareable_mb.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv(gpus.SHARE, "")  # so that it is removed afterwards
    yield install
    gpus.shareable_mb.cache_clear()


@pytest.mark.parametrize(
    ("card", "cores", "count", "needs", "threads"),
    [
        ("81559, Default, Disabled", 12, 1, SMALL, 2),
        ("24564, Default, [N/A]", 12, 1, SMALL, 2),
        ("24564, Default, [N/A]", 12, 1, Needs(), 4),
        ("24564, Default, [N/A]", 12, 2, SMALL, 8),
        ("24564, Default, [N/A]", 9, 1, SMALL, 3),
        ("8192, Default, [N/A]", 12, 1, SMALL, 4),
        ("81559, Exclusive_Process, Disabled", 12, 1, SMALL, 4),
        ("81559, Default, Enabled", 12, 1, SMALL, 4),
        ("[N/A], Default, [N/A]", 12, 1, SMALL, 4),
    ],
)
def test_a_job_leaves_cores_for_a_second_only_where_both_fit(cards, card, cores, count, needs, threads):
    cards("81559, Default, Disabled", card)
    assert local_threads(cores, count, needs) == threads


def test_small_jobs_spread_over_the_gpus_then_pair_up_and_a_large_one_waits_for_a_whole_gpu(cards):
    def large():
        with claim(1, Needs()):
            return os.environ[gpus.VISIBLE]

    cards("24564, Default, [N/A]")
    with ThreadPoolExecutor() as pool, ExitStack() as all_jobs:
        jobs, given = [all_jobs.enter_context(ExitStack()) for _ in range(5)], ""
        for job in jobs:
            job.enter_context(claim(1, SMALL))
            given += os.environ[gpus.VISIBLE]
        assert given == "45645"
        assert 2 * float(os.environ[gpus.SHARE]) < 1
        jobs[0].close()
        assert wait([waiting := pool.submit(large)], timeout=0.3).not_done
        jobs[3].close()
        assert waiting.result() == "4"


@pytest.mark.parametrize(("preset", "small"), [("tiny", True), ("base", False)])
def test_only_jobs_with_small_models_may_share_a_gpu(here, preset, small):
    config = toy_config(here) | {"model": {"preset": preset}}
    jobs = [job for job in Plan(parse_config(config)).jobs.values() if job.rule in NETWORKS]
    assert {job.needs.gpu_mb is not None for job in jobs} == {small}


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
