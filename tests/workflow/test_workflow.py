"""The workflow as users run it, on a toy task that has to be learnt."""

import csv
import os
import shutil
import sys
import sysconfig
import time
import venv

import pytest
import yaml
from toys import ROOT, jobs_of, results, semaug, stored, toy_config, write_config

AFTER_HBAR = {
    "measure_samples": 1,
    "sample_shard": 2,
    "merge_shards": 1,
    "train_system": 2,
    "validate_system": 2,
    "score_system": 2,
    "write_sweep": 1,
    "write_report": 1,
}


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def shown(folder):
    view = folder / "results/toy"
    return {str(path.relative_to(view)): path.read_bytes() for path in view.rglob("[!.]*") if path.is_file()}


def test_every_system_learns_the_toy_task(finished):
    scores = table(finished / "results/toy/scores.tsv")
    assert list(scores[0]) == ["system", "hbar", "samples", "seed", "test_set", "metric", "score", "signature"]
    assert [(row["system"], row["metric"]) for row in scores] == [
        (system, metric) for system in ("baseline", "syn", "scn") for metric in ("bleu", "chrf")
    ]
    assert min(float(row["score"]) for row in scores) > 85
    assert float(table(finished / "results/toy/synthesis.tsv")[0]["bleu"]) > 85


def test_a_run_and_a_dry_run_show_no_traceback_and_end_with_the_verdict_and_the_report(finished, again, tmp_path):
    run, dry_run = (finished / "output.txt").read_text(), semaug(again, "run", "--dry-run")
    assert "update 50 of 500" in run
    for output in (run, dry_run.out + dry_run.err):
        assert "Traceback" not in output
        assert "on validation data" in output[-1500:]
        assert output.endswith("Report: results/toy/report.html\n")
    write_config(tmp_path, toy_config(tmp_path, shared_cache="."))
    first = semaug(tmp_path, "run", "--dry-run")
    assert "Traceback" not in first.out + first.err
    assert first.err.endswith("The report will be results/toy/report.html\n")


def test_deleting_the_store_deletes_no_result(again):
    before = shown(again)
    shutil.rmtree(again / "results/store")
    semaug(again, "run", "download", "--cores", "1")
    assert shown(again).items() > before.items()


def test_a_users_rule_keeps_snakemakes_triggers_and_ours_need_none(again):
    rule = 'rule mine:\n output: "mine.txt"\n params: h=config["hbar"]\n shell: "echo {params.h} > {output}"\n'
    (again / "Snakefile").write_text(f'include: "{ROOT}/Snakefile"\n{rule}')
    for hbar in (1, 2):
        semaug(again, "-m", "snakemake", "mine", "-c1", "--config", f"hbar={hbar}", program=[sys.executable])
        assert (again / "mine.txt").read_text() == f"{hbar}\n"
    for record in (again / ".snakemake/metadata").iterdir():
        record.write_text(record.read_text().replace("semaug build", "another command"))
    assert jobs_of(again, "--config", "shards={synthesize: 3}") == {}


def test_systems_get_equal_updates(finished):
    systems = stored(finished, "trained/system-*")
    assert [results(system)["updates"] for system in systems] == [120] * 3


def test_the_view_has_the_documented_files(finished):
    tops = {"report.html", "scores.tsv", "synthesis.tsv", "synthesis.html", "translations/scn/held.txt"}
    synthetic = {f"synthetic/{name}.gz" for name in ("train.en", "train.de", "samples.tsv")}
    assert set(shown(finished)) > tops | synthetic | {"models/reverse/model.json", "models/scn/model.json"}


def test_a_second_run_recomputes_nothing_even_after_a_touch_or_without_snakemakes_records(again):
    assert jobs_of(again) == {}
    (again / "train.en").touch()
    shutil.rmtree(again / ".snakemake")
    for age, stage in enumerate(("prepared", "generated", "trained")):
        for path in (again / "results/store" / stage).rglob("*"):
            os.utime(path, (time.time() + 100 - age,) * 2)  # each newer than what was made from it
    assert jobs_of(again) == {}


def test_a_new_hbar_reruns_only_synthesis_and_going_back_reruns_nothing(again):
    before = shown(again)
    assert jobs_of(again, "--config", "hbar=1.5") == AFTER_HBAR

    semaug(again, "run", "sweep", "--cores", "2", "--config", "hbar=1.5")
    assert all(shown(again)[name] == before[name] for name in ("report.html", "models/scn/weights.safetensors"))
    outdated = shown(again)["OUTDATED.txt"].decode()
    assert ("report.html\thbar: [2.5]" in outdated, "baseline" in outdated) == (True, False)

    semaug(again, "run", "--cores", "2", "--max-threads", "1", "--config", "hbar=1.5")
    assert {row["hbar"] for row in table(again / "results/toy/scores.tsv")} == {"", "1.5"}
    assert "ħ = 1.5" in shown(again)["report.html"].decode()

    assert jobs_of(again) == {}
    semaug(again, "run", "--cores", "2")
    assert shown(again) == before


def test_forcing_a_stage_reruns_it_and_what_follows(again):
    expected = {rule: count for rule, count in AFTER_HBAR.items() if rule not in ("measure_samples", "write_sweep")}
    assert jobs_of(again, "--forcerun", "synthesize") == expected | {"synthesize": 1}


def test_a_configfile_takes_nothing_from_the_folders_config(again):
    config = yaml.safe_load((again / "config.yaml").read_text())
    write_config(again, config, "mine.yaml")
    write_config(again, config | {"hbar": 0.1, "data": config["data"] | {"test": {"other": "missing"}}})
    assert jobs_of(again, "--configfile", "mine.yaml") == {}


def test_snakemakes_own_report_includes_ours(again):
    semaug(again, "run", "--report", "snakemake.html")
    page = (again / "snakemake.html").read_text()
    assert all(name in page for name in ("report.html", "scores.tsv", "synthesis.html"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.yaml", b"\ntreshold: 2\n", "config: unknown key 'treshold'"),
        ("config.yaml", b"\nhbar: [1\n", "config.yaml is not valid YAML"),
        ("config.yaml", b"\nname: again\n", "the key 'name' is repeated"),
        ("train.de", b"f\xfcnf\n", "data.train: train.de, line 401: byte 0xfc is not UTF-8"),
        ("test.en", b"more\n", "data.test.held: test.en has 31 lines but test.de has 30"),
    ],
)
def test_bad_input_gives_one_message_and_starts_nothing(tmp_path, file, content, message):
    write_config(tmp_path, toy_config(tmp_path))
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes() + content)
    done = semaug(tmp_path, "run", "--cores", "1", check=False)
    assert done.returncode == 1
    assert (done.out + done.err).count(message) == 1
    assert "Traceback" not in done.err
    assert not (tmp_path / "results/store/prepared").exists()


@pytest.mark.parametrize(("content", "message"), [(None, "my.yaml: No such file"), ("a: [1", "line 1")])
def test_a_bad_configfile_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "my.yaml").write_text(content)
    [line] = semaug(tmp_path, "run", "--configfile", "my.yaml", check=False).err.splitlines()
    assert message in line


def test_nested_overrides_take_nulls_and_exponents(tmp_path):
    write_config(tmp_path, toy_config(tmp_path))
    assert jobs_of(tmp_path, "--config", "train={patience: null, updates: 1e3}", "shared_cache=null")


def test_planning_never_imports_torch(tmp_path):
    write_config(tmp_path, toy_config(tmp_path))
    imports = semaug(tmp_path, "run", "--dry-run", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert " semaug.plan.plan" in imports
    assert " torch" not in imports


def test_the_workflow_passes_snakemakes_lint(tmp_path):
    assert "good condition" in semaug(tmp_path, "run", "--lint").err


def test_a_wheel_runs_the_workflow_from_an_empty_folder(tmp_path):
    semaug(ROOT, "--wheel", "--no-isolation", "--outdir", tmp_path, program=(sys.executable, "-m", "build"))
    venv.create(tmp_path / "env")
    python, work = tmp_path / "env/bin/python", tmp_path / "work"
    [wheel], [site] = tmp_path.glob("*.whl"), tmp_path.glob("env/lib/*/site-packages")
    semaug(tmp_path, "--python", python, "install", "--no-deps", wheel, program=(sys.executable, "-m", "pip"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # its .pth files, and so the clone, stay out
    work.mkdir()
    program = [python.with_name("semaug")]
    assert "this is the demo" in semaug(work, "run", "--dry-run", program=program).err
    write_config(work, toy_config(work, systems=["scn"]))
    semaug(work, "run", "--cores", "2", "--max-threads", "1", program=program)
    assert "SYN-REAL" in (work / "results/toy/report.html").read_text()
