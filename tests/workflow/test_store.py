"""Keeping the store sound over time and between users: purges, the shared cache, status and clean."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from filelock import FileLock
from toys import jobs_of, make, semaug, stored, toy_config, write_config

from semaug import SemaugError
from semaug.files import write_json
from semaug.plan.inventory import Inventory
from semaug.plan.plan import Plan
from semaug.runner.sharing import fetch, publish
from semaug.runner.status import status
from semaug.settings.config import parse_config
from semaug.store.paths import beside
from semaug.store.records import joint_digest, record, whole_record


def plan_here(**changes):
    return Plan(parse_config(yaml.safe_load(Path("config.yaml").read_text()) | changes))


@pytest.fixture
def cache(again, tmp_path, monkeypatch):
    """The finished run, published. The current folder is another user's, with the same config and no results."""
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.chdir(again)
    write_config(again, yaml.safe_load(Path("config.yaml").read_text()) | {"shared_cache": str(folder)})
    for job in plan_here().jobs.values():
        publish(job)
    monkeypatch.chdir(shutil.copytree(again, tmp_path / "other", ignore=shutil.ignore_patterns("results", ".*")))
    return folder


def test_a_partly_purged_artefact_is_rebuilt(again):
    [evaluated] = stored(again, "evaluated/system-seed1*")
    (evaluated / "translation.txt").unlink()
    assert "files of it are missing" in semaug(again, "status").out
    assert jobs_of(again) == {"score_system": 1, "write_report": 1}
    semaug(again, "run", "--cores", "1")
    assert whole_record(evaluated)


def test_damage_that_keeps_the_size_is_noticed_and_does_not_reach_the_view(again):
    [weights] = stored(again, "trained/system-seed1*/model/weights.safetensors")
    good = weights.read_bytes()
    weights.write_bytes(good[:-4000] + bytes(4000))
    assert jobs_of(again)["train_system"] == 1
    assert "From earlier runs: models/baseline" in semaug(again, "run", "prepare", "--cores", "1").err
    assert (again / "results/toy/models/baseline/weights.safetensors").read_bytes() == good


def test_a_parent_that_is_rebuilt_unchanged_costs_no_training(again):
    [prepared], [reverse] = stored(again, "prepared/*"), stored(again, "trained/reverse-*")
    before = record(reverse)
    (prepared / "train.hashes").unlink()
    semaug(again, "run", "reverse", "--cores", "1")
    assert (whole_record(prepared) is not None, record(reverse)) == (True, before)
    assert jobs_of(again) == {}
    assert not list((again / "results/store/spares").glob("*/*"))


def test_a_forced_stage_is_really_made_again(again):
    [prepared] = (again / "results/store/prepared").iterdir()
    before = record(prepared)
    semaug(again, "run", "prepare", "--cores", "1", "--forcerun", "prepare")
    assert record(prepared).finished > before.finished


def test_a_finished_model_that_snakemake_deletes_is_not_trained_again(here):
    config = toy_config(here)
    [reverse] = make(config, "reverse").targets["reverse"]
    before = record(reverse)
    shutil.rmtree(reverse)
    make(config, "reverse")
    assert record(reverse) == before


def test_a_forced_stage_is_not_fetched(cache):
    jobs = jobs_of(".", "--forcerun", "synthesize")
    assert (jobs["sample_shard"], jobs["train_system"], jobs["fetch_shared"]) == (2, 2, 10)


def test_another_folder_fetches_everything_and_computes_nothing(cache, again):
    assert jobs_of(".") == {"fetch_shared": 17, "write_sweep": 1, "write_report": 1}
    semaug(".", "run", "--cores", "2")
    for name in ("scores.tsv", "models/scn/weights.safetensors", "synthetic/train.en.gz"):
        assert Path("results/toy", name).read_bytes() == (again / "results/toy" / name).read_bytes()
    assert jobs_of(".") == {}


def test_a_purged_entry_is_computed_with_what_follows_it(cache):
    next(cache.glob("trained-*-scn-*/model/weights.safetensors")).write_bytes(b"short")
    computed = {"train_system": 1, "validate_system": 1, "score_system": 1, "write_sweep": 1, "write_report": 1}
    assert jobs_of(".") == computed | {"fetch_shared": 14}


def test_an_entry_that_was_made_from_another_training_of_its_parent_is_not_used(cache):
    [start] = cache.glob("trained-start-*")
    (start / "model/model.json").write_text("other bits")
    made = record(start)
    write_json(
        start / "artefact.json", made.model_dump() | {"digest": joint_digest(start / name for name in made.files)}
    )
    needed = {path.parent.name for path in Inventory(plan_here()).needed}
    assert needed == {"trained", "validated", "evaluated", "sweep", "report"}


def test_an_entry_purged_after_planning_fails_the_fetch(cache):
    plan = plan_here()
    job = plan.jobs[plan.targets["prepare"][0]]
    (job.shared / "train.0.ids").unlink()
    with pytest.raises(SemaugError, match="no longer fits"):
        fetch(job)
    assert not job.path.exists()


def test_publishers_that_race_over_a_damaged_entry_leave_one_whole_entry(here):
    Path("cache").mkdir()
    plan = make(toy_config(here, shared_cache="cache"), "prepare")
    job = plan.jobs[plan.targets["prepare"][0]]
    entries = sorted(Path("cache").iterdir())
    for _ in range(10):
        (job.shared / "corpus.json").unlink()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(publish, [job] * 4))
        assert whole_record(job.shared) == record(job.path)
        assert sorted(Path("cache").iterdir()) == entries


def test_status_names_the_setting_that_reruns_each_stage(again, monkeypatch):
    assert "Nothing is left" in semaug(again, "status").out
    text = semaug(again, "status", "--config", "hbar=1.5", "finetune={updates: 7}").out
    assert re.search(r"trained +reverse +done", text)
    assert re.search(r"generated .* to do +~\d+ s +~\d+ kB +hbar: 2.5 → 1.5", text)
    assert re.search(r"baseline +to do .* finetune.updates: 120 → 7", text)
    assert re.search(r"evaluated .* follows trained", text)

    monkeypatch.chdir(again)
    plan = plan_here(seeds=2)
    [start] = [path for path in plan.jobs if path.match("trained/start-*")]
    beside("logs", start).write_text("earlier\nupdate 5 of 9\n")
    with FileLock(beside("locks", start)):
        assert re.search(r"start +running .* update 5 of 9", status(plan))


def test_clean_deletes_only_what_no_experiment_uses_and_only_when_told(again):
    assert "Every artefact is in use" in semaug(again, "clean").out
    config = yaml.safe_load((again / "config.yaml").read_text())
    write_config(again, config | {"name": "lean", "systems": ["baseline"]})
    semaug(again, "run", "--cores", "1")
    assert "Every artefact is in use" in semaug(again, "clean").out

    shutil.rmtree(again / "results/toy")
    listing = semaug(again, "clean").out
    assert re.search(r"\d kB  results/store/trained/system-synthetic-scn-", listing)
    assert "system-seed1" not in listing
    assert len(stored(again, "trained/system-*")) == 3

    (again / ".snakemake/locks").mkdir(exist_ok=True)
    (again / ".snakemake/locks/0.output.lock").touch()
    assert "is running" in semaug(again, "clean", "--delete", check=False).err
    (again / ".snakemake/locks/0.output.lock").unlink()
    semaug(again, "clean", "--delete")
    assert not list((again / "results/store").rglob("*-scn-*"))
    assert jobs_of(again) == {}
