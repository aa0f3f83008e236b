"""Snakemake and its Slurm plugins against stand-ins for Slurm's commands."""

import json
import os
import re
import sys
from types import SimpleNamespace

import pytest
from toys import ROOT, semaug

from semaug.runner.executors import gpu_flags

SNAKEFILE = """
from semaug.runner import resources

cluster = resources.cluster_of(workflow)

rule import_model:
    output: "made"
    localrule: LOCAL
    resources: **resources.gpu_resources(cluster)
    shell: "echo {resources.gpu} $(printenv SLURM_CONF) > {output}"
"""


def run(folder, fates, defaults="", own="{gpu: 1}", local=False, **env):
    """One GPU job under the shipped profile. Gives the process, and a function for the calls of a command."""
    (commands := folder / "bin").mkdir()
    for name in ("sbatch", "squeue", "srun", "scontrol", "sacct", "sacctmgr", "sshare", "sinfo", "scancel"):
        (commands / name).write_text(f"#!{sys.executable} -S\n{(ROOT / 'tests/cluster/stand_in.py').read_text()}")
        (commands / name).chmod(0o755)
    profile = (ROOT / "slurm/config.yaml").read_text()
    profile = re.sub(r"(status-checks): 10", r"\1: 1", profile)
    profile = profile.replace(
        "default-resources:\n", f"default-resources:\n  {defaults.replace('; ', chr(10) + '  ')}\n"
    )
    (folder / "slurm").write_text(profile.replace("set-resources:\n", f"set-resources:\n  import_model: {own}\n"))
    quick = "from semaug.runner import executors\nexecutors.BACK_OFF_SECONDS = 0"
    (folder / "Snakefile").write_text(quick + SNAKEFILE.replace("LOCAL", str(local)))
    env |= {"PATH": f"{commands}:{os.environ['PATH']}", "FATES": fates}
    program = ("timeout", "120", sys.executable, "-m", "snakemake")
    done = semaug(folder, "--profile", "slurm", check=False, program=program, env=env)
    calls = [json.loads(line) for path in folder.glob("calls.jsonl") for line in path.read_text().splitlines()]
    return done, lambda command: [call for call in calls if call["command"] == command]


def gpu_words(call):
    return [word for word in call["arguments"] if word.startswith(("--gpus", "--gres"))]


def test_preempted_and_lost_jobs_are_retried_and_one_that_slurm_forgot_after_its_success_counts(tmp_path):
    names = "slurm_account: 2024-123; gpu_partition: all; qos: 010; gpu_type: a100-80gb; constraint: 1-2"
    done, calls = run(tmp_path, "PREEMPTED lost forgotten", names)
    assert (done.returncode, len(calls("sbatch"))) == (0, 3), done.err
    assert "its state is PREEMPTED" in done.err
    assert (tmp_path / "made").read_text() == "1\n"
    for call in calls("sbatch"):
        for flag in (" -A 2024-123 ", " -p all ", " --qos=010 ", " -C 1-2 "):
            assert flag in " ".join(call["arguments"])
        assert gpu_words(call) == ["--gpus=a100-80gb:1"]


def test_a_job_that_never_finishes_fails_the_run(tmp_path):
    done, calls = run(tmp_path, "NODE_FAIL CANCELLED lost")
    assert (done.returncode, len(calls("sbatch"))) == (1, 3)


def test_a_job_and_its_step_get_gres_alone_and_the_slurm_conf_of_an_allocation_around_the_run(tmp_path):
    allocation = {"SLURM_JOB_ID": "9", "SLURM_CONF": "/site/slurm.conf"}
    done, calls = run(tmp_path, "COMPLETED", "slurm_partition: max", "{gpu: 1, gres: 'gpu:2'}", **allocation)
    assert done.returncode == 0, done.err
    [submission], [step] = calls("sbatch"), calls("srun")
    assert (gpu_words(submission), gpu_words(step)) == (["--gres=gpu:2"], [])
    assert {call["conf"] for call in (submission, step, *calls("squeue"))} == {"/site/slurm.conf"}
    assert (tmp_path / "made").read_text() == "2 /site/slurm.conf\n"


@pytest.mark.parametrize("allocation", [{}, {"SLURM_JOB_ID": "9"}], ids=["login node", "inside a job"])
def test_a_model_is_imported_by_a_job_of_its_own_if_snakemake_is_in_one(tmp_path, allocation):
    done, calls = run(tmp_path, "COMPLETED", local=True, **allocation)
    assert (done.returncode, len(calls("sbatch")), (tmp_path / "made").exists()) == (0, len(allocation), True)


@pytest.mark.parametrize("kind", ["h100:2", "Tesla V100", "a1OO"])
def test_what_is_none_of_the_clusters_gpu_types_is_refused_before_any_job(tmp_path, kind):
    done, calls = run(tmp_path, "", f"gpu_type: {kind}")
    assert (done.returncode, calls("sbatch")) == (1, [])
    assert f"gpu_type is '{kind}'" in done.err


@pytest.mark.parametrize(
    ("resources", "flags"),
    [
        ({}, ""),
        ({"gpu": 2}, "--gpus=2"),
        ({"gpu": 0, "gpu_model": "t4"}, ""),
        ({"gpu": 0, "gres": "gpu:1"}, ""),
        ({"gpu": 4, "gres": "gpu", "gpu_model": "rtx-3090"}, "--gres=gpu:rtx-3090:4"),
        ({"gpu": 2, "gres": "gpu:1g.10gb:1,lscratch:10"}, "--gres=gpu:1g.10gb:2,lscratch:10"),
        ({"gpu": 1, "gres": "gpumem:20G"}, "--gres=gpumem:20G --gpus=1"),
        ({"gres": "gpu:3"}, "--gres=gpu:3"),
    ],
)
def test_gpus_are_asked_for_once_and_only_by_jobs_that_use_them(resources, flags):
    assert gpu_flags(SimpleNamespace(resources=resources)).strip() == flags
