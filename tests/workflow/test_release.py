"""Golden tests against a working folder that release 0.2.0 left: release/make.py says what is in it.

Each stage is made again from the stored inputs, so that rounding in one stage cannot add up in the next.
"""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file
from toys import ROOT, build_artefact, jobs_of, plan_of, results
from toys import semaug as run

import semaug
from semaug.data.pairs import Pairs
from semaug.store.spares import drop_spare

SYSTEMS = ["baseline", "syn", "scn", "tagged", "rdrop", "both", "sdec", "lstm"]


def unpack():
    with tarfile.open(ROOT / "tests/release/0.2.0.tar.xz") as archive:
        archive.extractall(filter="data")
    for file in map(Path, ("config.yaml", "stopped.yaml")):  # the changelog's lines that keep the release's training
        file.write_text(
            file.read_text().replace("\ntrain:\n", "\nas_is: true\ntrain:\n  optimizer: adam\n  modifiers: none\n")
        )


@pytest.fixture
def released(here):
    unpack()
    return plan_of(yaml.safe_load(Path("config.yaml").read_text()))


def remade(plan, artefact):
    """The release's artefact, and the same one as it is made today."""
    old = Path(shutil.move(artefact, "old"))
    drop_spare(artefact)
    build_artefact(plan, artefact)
    return old, artefact


def lines(path):
    return (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode().splitlines()


def share_alike(ours, theirs):
    return sum(one == other for one, other in zip(ours, theirs, strict=True)) / len(theirs)


def assert_same_training(old, new):
    then, now = (results(artefact)["history"] for artefact in (old, new))
    statistics = [key for key in then[0] if "second" not in key and key != "bleu"]
    assert [now[0][key] for key in statistics] == pytest.approx([then[0][key] for key in statistics], 2e-3, 1e-5)
    assert [entry["nll"] for entry in now] == pytest.approx([entry["nll"] for entry in then], 0.02)


@pytest.mark.parametrize("number", [0, 1], ids=["parallel", "monolingual"])
def test_text_becomes_the_same_ids(released, number):
    old, new = remade(released, released.targets["prepare"][number])
    names = [file.name for file in old.iterdir() if file.suffix != ".json" and file.name[0] != "."]
    assert len(names) > 5
    assert [name for name in names if (old / name).read_bytes() != (new / name).read_bytes()] == []


@pytest.mark.parametrize("model", ["reverse", *SYSTEMS])
def test_training_has_the_same_losses(released, model):
    assert_same_training(*remade(released, released.view[f"models/{model}"].parent))


@pytest.mark.parametrize("system", ["baseline", "both", "sdec", "lstm"])
def test_training_from_scratch_has_the_same_losses(released, system):
    start = released.jobs[released.view[f"models/{system}"].parent].init
    assert_same_training(*remade(released, start))


@pytest.mark.parametrize("corpus", ["synthetic", "synthetic-mono", "synthetic-mono-for-tagged", "synthetic-for-both"])
def test_synthesis_writes_the_same_sources(released, corpus):
    old, new = (artefact / "corpus" for artefact in remade(released, released.view[corpus].parent))
    for name in ("given.ids", "given.offsets", "lines", "matches"):
        assert (new.parent / name).read_bytes() == (old.parent / name).read_bytes()
    assert share_alike(*(Pairs(folder.parent).written.sentences.tolist() for folder in (new, old))) > 0.98
    assert lines(new / "train.de.gz") == lines(old / "train.de.gz")
    assert share_alike(lines(new / "train.en.gz"), lines(old / "train.en.gz")) > 0.98
    then, now = ([row.split("\t") for row in lines(folder / "samples.tsv.gz")[1:]] for folder in (old, new))
    assert [row[:2] for row in now] == [row[:2] for row in then]
    assert sum(float(row[2]) for row in now) == pytest.approx(sum(float(row[2]) for row in then), 0.01)


def test_the_sweep_and_the_scores_are_the_same(released):
    build_artefact(released, released.view["scores.tsv"].parent)
    build_artefact(released, released.view["synthesis.tsv"].parent)
    for name, figure in (("scores.tsv", 6), ("synthesis.tsv", 3)):
        then, now = (
            [row.split("\t") for row in lines(path)] for path in (Path("results/toy", name), released.view[name])
        )
        assert [row[:figure] for row in now] == [row[:figure] for row in then]
        assert [float(row[figure]) for row in now[1:]] == pytest.approx([float(row[figure]) for row in then[1:]], abs=1)


@pytest.mark.parametrize(("system", "format"), [("baseline", 1), ("scn", 1), ("sdec", 2), ("lstm", 2)])
def test_a_model_folder_translates_as_it_did(released, system, format):
    folder = Path("results/toy/models", system)
    assert json.loads((folder / "model.json").read_text())["format"] == format
    translations = semaug.load(folder, "cpu").translate(lines(Path("test.en")), beam=2)
    assert share_alike(translations, lines(Path(f"results/toy/translations/{system}/held.txt"))) > 0.9


def test_the_view_of_the_release_is_marked_as_earlier_and_a_job_past_todays_limits_is_passed_over(released):
    failed = next(Path("results/store/jobs/start").iterdir())
    failed.with_name("en-de-seed1-0.json").write_text(failed.read_text().replace('"width": 16', '"width": 100000'))
    run(".", "run", "download", "--cores", "1")
    assert "report.html\tstored as: results/store/report/" in Path("results/toy/OUTDATED.txt").read_text()
    assert not Path("results/toy/kept").exists()


def test_a_checkpoint_resumes_to_the_same_weights(released, caplog):
    plan = plan_of(yaml.safe_load(Path("stopped.yaml").read_text()))
    with caplog.at_level("INFO", "semaug"):
        build_artefact(plan, model := plan.targets["train"][0])
    assert "resuming after update 1" in caplog.text
    assert_same_training(Path("resumed"), model)
    then, now = (load_file(folder / "model/weights.safetensors") for folder in (Path("resumed"), model))
    torch.testing.assert_close(now["target_embedding"], then["target_embedding"], atol=2e-3, rtol=0)


@pytest.mark.parametrize("cached", [False, True], ids=["in the store", "in the shared cache"])
def test_finished_work_is_found_again_and_stays_as_it_is(here, cached):
    unpack()
    stages = ["prepared", "monolingual", "reverse", "start", "synthetic", "systems"]
    if cached:
        Path("cache").mkdir()
        for artefact in [path for stage in stages for path in Path("results/store", stage).iterdir()]:
            artefact.rename(f"cache/{artefact.parent.name}-{artefact.name}")
        shutil.rmtree("results")
    before = {file: file.read_bytes() for file in Path().rglob("*.*") if file.is_file()}
    cheap = {"measure_samples", "validate_system", "score_system", "measure_variants", "diagnose_latents"}
    jobs = jobs_of(".", *["--config", "shared_cache=cache"] * cached)
    assert set(jobs) <= cheap | {"list_dropped", "write_sweep", "write_report"}
    assert [file for file, content in before.items() if file.read_bytes() != content] == []
