"""Metrics on request, the next steps, and `semaug compare`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import torch
from toys import ROOT, build_artefact, forget, make, number_pairs, plan_of, results, toy_config, write_lines

from semaug import SemaugError
from semaug.cli.compare import compare
from semaug.data.packing import pack
from semaug.data.ragged import Ragged
from semaug.files import read_json, write_json
from semaug.models.folder import Model
from semaug.reporting.provenance import command
from semaug.training.objective import Loss

BRIEF = {"updates": 2, "batch_tokens": 64, "validate_every": 1, "average": 1}
PICK = {"name": "pick", "steps": {"model": {"choose": ["baseline", "other"]}}}
SYSTEMS = ["baseline", {"name": "other", "base": "baseline", "finetune": {"lr": 0.1}}, PICK]
COMET_PYTHON = Path(os.environ.get("SEMAUG_COMET_PYTHON", ROOT / ".venv-comet/bin/python"))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judging")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        settings = {"train": BRIEF | {"metric": "chrF++"}, "finetune": BRIEF, "decode": {"beam": 1}, "as_is": True}
        yield toy_config(folder, 20, systems=SYSTEMS, hbar=[], metrics=["ter", "chrf++"], **settings)


def rewrite(artefact, **changes):
    made = read_json(artefact / "artefact.json")
    write_json(artefact / "artefact.json", made | {"results": made["results"] | changes})


def remade(plan, *artefacts):
    [report] = plan.targets["report"]
    for artefact in (*artefacts, report):
        forget(artefact)
        build_artefact(plan, artefact)
    return (report / "verdict.txt").read_text()


def shown(plan, folder):
    """A results folder, as far as `compare` reads it."""
    for name, stored in plan.view.items():
        if name.startswith(("translations/", "test_sets")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(stored, folder / name)
    return folder


def test_a_metric_on_request_adds_jobs_and_moves_no_key(config):
    usual, more = (plan_of(config | {"metrics": metrics}).jobs for metrics in (["bleu"], ["bleu", "ter"]))
    assert {path.parent.name for path in usual.keys() - more.keys()} == {"report"}
    assert {path.parent.name for path in more.keys() - usual.keys()} == {"report", "scored", "translated"}
    assert not any(job.stage in ("scored", "comet") or "ter" in getattr(job, "metrics", ()) for job in usual.values())
    with pytest.raises(SemaugError, match="cannot judge inside a training"):
        plan_of(config | {"train": {"metric": "comet"}})


def test_the_lowest_ter_is_chosen_and_wins(config):
    plan = make(config, "report")
    base, other, pick = plan.runs
    for run, ter in ((base, 70), (other, 50), (pick, 60)):
        rewrite(run.holder(None, "ter"), ter=ter)
    text = remade(plan, pick.model)
    assert text.startswith("other scores best on validation data: 50.0 TER (lower is better), against 70.0")
    assert "The best model is other" in text
    assert results(pick.model)["label"] == "other"
    assert set(pd.read_csv(plan.view["scores.tsv"], sep="\t")["metric"]) == {"bleu", "chrf", "ter", "chrf++"}


def test_validation_loss_is_the_models_own_and_a_training_without_it_is_reported(config):
    plan = make(config | {"metrics": ["bleu"], "systems": ["baseline"]}, "report")
    [run] = plan.runs
    trained, model = results(run.model), Model.load(run.model / "model")
    [kept] = (entry for entry in trained["history"] if [entry["update"]] == trained["kept"])
    sources, targets = zip(*number_pairs(80)[:30], strict=True)
    sides = [Ragged.of(list(map(model.source.encode, sources))), Ragged.of(list(map(model.target.encode, targets)))]
    batch = torch.from_numpy(pack(sides, 64))
    _, [nll] = Loss(0)(model.network.eval(), batch, torch.empty(len(batch), 0), torch.empty(0))
    assert kept["valid_nll"] == pytest.approx(nll.item(), rel=1e-4)
    assert "chrf++" in kept
    assert "Train longer" not in remade(plan)
    old = [{key: value for key, value in entry.items() if key != "valid_nll"} for entry in trained["history"]]
    rewrite(run.model, history=[old[0] | {"chrf++": 10}, old[1] | {"chrf++": 20}])
    prepared = plan.jobs[run.model].prepared
    rewrite(prepared, dropped=results(prepared)["dropped"] | {"lopsided": 5})
    steps = remade(plan).partition("Next steps:")[2]
    assert re.search(r"25% as lopsided.*finetune.updates from 2.*10.0 at update 1 to 20.0.*data.mono", steps, re.S)
    assert "snakemake --cores 1" in plan.view["report.html"].read_text()
    rewrite(run.model, label="cleaning/judge")
    assert "Train longer" not in remade(plan)


def test_the_command_is_given_as_it_was_typed_without_secrets():
    typed = ["x", "--snakefile", str(ROOT / "Snakefile"), "--config", "data=https://me:pw@example.org/a?key=1"]
    assert command(typed) == "semaug run --config 'data=https://…example.org/a?…'"


def test_files_are_compared_with_the_right_sign_and_stay_text(tmp_path, capsys):
    right = [target for _, target in number_pairs(30)]
    texts = {
        "ref": right,
        "poor": ["<script>"] * 20 + right[20:],
        "good": ["<script>"] * 2 + right[2:],
        "short": right[1:],
    }
    for name, lines in texts.items():
        write_lines(tmp_path / name, lines)
    ref, poor, good, short = (tmp_path / name for name in texts)
    compare([poor, good], page := tmp_path / "a.html", [ref], "de", metric=["ter"])
    assert re.search(r"poor has 70.1 TER.*good has \d\.\d. It is \S+ ahead", capsys.readouterr().out, re.S)
    assert "better on 18 lines, worse on 0, level on 12" in page.read_text()
    assert "&lt;script&gt;" in page.read_text()
    assert "<script>" not in page.read_text()
    for systems, cause in (([poor, short], "29 lines"), ([poor, poor], "twice"), ([poor], "one system")):
        with pytest.raises(SemaugError, match=cause):
            compare(systems, page, [ref], "de")


def test_runs_are_compared_only_on_the_same_test_set(config, tmp_path, capsys):
    config = config | {"metrics": ["bleu"], "systems": ["baseline"]}
    one, page = shown(make(config, "report"), tmp_path / "one"), tmp_path / "a.html"
    renamed, other = (
        shown(make(config | {"data": config["data"] | {"extra_test": {name: corpus}}}, "report"), tmp_path / name)
        for name, corpus in (("renamed", "test"), ("other", "valid"))
    )
    compare([one, renamed, other, Path("test.de")], page, [Path("test.de")], "de")
    said = capsys.readouterr().out
    assert re.search("renamed/baseline has .* level.*test.de has 100.0.*other of .* is left out", said, re.S)
    with pytest.raises(SemaugError, match="shares no test set"):
        compare([one, Path("valid.de")], page, [Path("valid.de")], "de")
    write_lines(one / "translations/baseline/held.txt", ["edited"] * 30)
    with pytest.raises(SemaugError, match="edited"):
        compare([one, renamed], page)


def test_comet_without_its_environment_is_refused_before_anything_trains(config):
    with pytest.raises(SemaugError, match="make comet"):
        plan_of(config | {"metrics": ["comet"]})


@pytest.mark.skipif(not COMET_PYTHON.exists(), reason="needs COMET's environment, which `make comet` builds")
def test_comet_gives_what_its_library_gives(config, tmp_path):
    settings = {"model": str(tmp_path), "python": str(COMET_PYTHON)}
    config = config | {"systems": ["baseline"], "comet": settings}
    translation = make(config | {"metrics": ["bleu"]}, "report").view["translations/baseline/held.txt"]
    build = [COMET_PYTHON, "-I", ROOT / "tests/support/comet_model.py", tmp_path, "test.en", translation, "test.de"]
    subprocess.run(build, check=True)
    plan = plan_of(config | {"metrics": ["comet"]})
    build_artefact(plan, scored := plan.runs[0].holder("held", "comet"))
    expected = [100 * score for score in read_json(tmp_path / "expected.json")]
    assert len(set(expected)) > 20
    assert [line[0] for line in read_json(scored / "statistics.json")["comet"]] == pytest.approx(expected, abs=1e-3)
    assert results(scored)["comet"] == pytest.approx(sum(expected) / 30, abs=1e-3)
    with (tmp_path / "hparams.yaml").open("a") as file:
        file.write("# another model\n")
    assert plan_of(config | {"metrics": ["comet"]}).runs[0].holder("held", "comet") != scored
