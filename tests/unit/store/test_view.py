"""The view never loses a result or an edit."""

import shutil
from pathlib import Path

import pytest

from semaug import SemaugError
from semaug.store.view import Manifest, Owner, View

VIEW = Path("view")


@pytest.fixture(autouse=True)
def store(here):
    for name in ("old", "new"):
        Path(name).mkdir()
        Path(name, "vocabulary").write_text("shared")
        Path(name, f"{name}.weights").write_text(name)


def refresh(artefact=None, hbar=2.5, config="a.yaml", corpus="news"):
    Path(config).touch()
    finished = {"models/a": Path(artefact), "scores": Path(artefact, f"{artefact}.weights")} if artefact else {}
    view, owner = View(VIEW), Owner(config=[config], corpora=[corpus])
    view.check(owner)
    view.refresh(owner, {"hbar": hbar, "samples": 3}, finished, [Path(artefact or "unfinished")])
    return "\n".join(view.notes())


def texts(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


OLD = {"models/a/vocabulary": "shared", "models/a/old.weights": "old", "scores": "old"}
NEW = {"models/a/vocabulary": "shared", "models/a/new.weights": "new", "scores": "new"}


def test_what_the_store_still_has_is_replaced_and_added_files_stay():
    refresh("old")
    (VIEW / "models/a/notes").write_text("mine")
    assert refresh("new") == ""
    assert texts(VIEW) == NEW | {"models/a/notes": "mine"}


def test_a_result_stays_until_its_replacement_exists_and_its_settings_are_told():
    refresh("old")
    assert "From earlier runs: models/a, scores" in refresh(hbar=1.5)
    shown = texts(VIEW)
    assert shown.pop("OUTDATED.txt").endswith("models/a\thbar: 2.5\nscores\thbar: 2.5\n")
    assert shown == OLD
    refresh("old")
    assert texts(VIEW) == OLD


@pytest.mark.parametrize("loss", ["store", "damage", "manifest"])
def test_a_result_that_may_be_the_only_copy_is_kept_whole(loss):
    refresh("old")
    if loss == "store":
        shutil.rmtree("old")
    else:
        Path("old/old.weights" if loss == "damage" else "view/.view.json").write_text("{xx")
    assert "view/kept/" in refresh("new")
    [kept] = (VIEW / "kept").iterdir()
    assert texts(kept) == OLD
    assert texts(VIEW).items() > NEW.items()


def test_an_edit_stays_in_place_and_is_kept_when_another_result_takes_its_name():
    refresh("old")
    (VIEW / "scores").write_text("edited")
    assert "view/scores was edited" in refresh("old")
    assert texts(VIEW) == OLD | {"scores": "edited"}
    refresh("new")
    assert [texts(kept) for kept in (VIEW / "kept").iterdir()] == [{"scores": "edited"}]
    assert texts(VIEW)["scores"] == "new"


def test_a_file_that_was_there_first_is_kept_and_a_deleted_one_comes_back():
    VIEW.mkdir()
    (VIEW / "scores").write_text("mine")
    refresh("old")
    (VIEW / "models/a/vocabulary").unlink()
    refresh("old")
    [kept] = (VIEW / "kept").iterdir()
    assert texts(VIEW) == OLD | {f"kept/{kept.name}/scores": "mine"}


def test_another_experiment_cannot_take_the_folder():
    refresh("old")
    with pytest.raises(SemaugError, match=r"holds the experiment of a\.yaml.* `name`"):
        refresh("new", config="b.yaml", corpus="medical")
    assert texts(VIEW) == OLD


def test_the_artefacts_of_another_config_file_on_the_same_data_stay_in_use():
    refresh("old")
    refresh("new", config="b.yaml")
    manifest = Manifest.read(VIEW)
    assert (manifest.artefacts, manifest.others) == ([Path("new")], {"a.yaml": [Path("old")]})


def describe(text):
    View(VIEW).describe({"models/a": text})
    return (VIEW / "models/a/README.md").read_text()


def test_a_card_is_renewed_and_leaves_with_its_weights():
    refresh("old")
    assert describe("unscored") == "unscored"
    assert refresh("old") == ""
    assert describe("scored") == "scored"
    View(VIEW).add("models/a", Path("new"))
    assert refresh("new") == ""
    assert texts(VIEW) == NEW


def test_an_edited_card_stays_with_its_weights_and_is_then_kept():
    refresh("old")
    describe("ours")
    (VIEW / "models/a/README.md").write_text("mine")
    refresh("old")
    assert describe("scored") == "mine"
    assert "view/kept/" in refresh("new")
    assert describe("new") == "new"
    assert [file.read_text() for file in (VIEW / "kept").rglob("README.md")] == ["mine"]
