"""Knowing a pretrained model at planning time, and taking it into the store."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import checkpoints
import huggingface_hub
import pytest
import toys

from semaug import SemaugError
from semaug.inputs import hub, origins
from semaug.inputs.origins import Origin
from semaug.jobs.base import Needs
from semaug.jobs.importing import Import
from semaug.models.folder import Model
from semaug.pretrained.opening import open_model
from semaug.runner.build import build
from semaug.settings.pretrained import Pretrained
from semaug.store import memos
from semaug.text.conventions import RAW, Conventions

pytestmark = pytest.mark.usefixtures("here")

T5 = {"model_type": "t5", "is_encoder_decoder": True}


def folder_of(name, files=("model.safetensors",), config=None):
    Path(name).mkdir()
    for file in files:
        Path(name, file).write_bytes(b"1234")
    if config is not None:
        Path(name, "config.json").write_text(json.dumps(config))
    return name


def job(model, source="en", target="de", **options):
    origin = Origin.resolve(Pretrained(model=str(model), **options))
    return Import(label=origin.label, needs=Needs(), origin=origin, source=source, target=target)


def checked(model, source="en", target="de", to_train=False, conventions=RAW, **options):
    return Origin.resolve(Pretrained(model=str(model), **options)).checked(source, target, to_train, conventions)


def key(origin):
    return origin.model_dump(context="key")


def save_ours(folder, conventions=RAW, **shape):
    source, target = (toys.learn_codec(language, ["a b"]) for language in ("en", "de"))
    source.conventions = target.conventions = conventions
    Model(toys.network(types=len(source), **shape), source, target, 10).save(folder)
    return folder


def imported(job):
    job.save()
    build(job.path, 1)
    return job.path / "model", toys.results(job.path)


def test_a_folder_is_keyed_by_its_content_and_its_steering():
    first = job(folder_of("one", config=T5)).path
    shutil.copytree("one", "two")
    Path("two/README.md").write_text("notes")
    assert job("two").path == first
    assert job("two", prefix="x").path != first
    Path("two/model.safetensors").write_bytes(b"4321")
    assert job("two").path != first


def test_a_folder_is_read_once(monkeypatch):
    monkeypatch.setattr(memos, "SETTLED_SECONDS", -1)
    first = job(folder_of("one", config=T5)).path
    monkeypatch.delattr(origins.hashlib, "file_digest")
    assert job("one").path == first


def test_a_name_is_keyed_by_its_commit_and_the_hub_is_asked_once(monkeypatch):
    commits = iter(["aaa", "bbb"])
    monkeypatch.setattr(hub, "describe", lambda *_: {"identity": next(commits), "family": "t5", "parameters": 100})
    first = job("owner/name")
    assert job("owner/name").path == first.path != job("owner/name", revision="v2").path


def test_planning_imports_neither_torch_nor_transformers():
    code = "import sys; from semaug.inputs.origins import *\n"
    code += "Origin.resolve(Pretrained(model='one')).checked('en', 'de', True)\n"
    checkpoints.resave(checkpoints.marian(Path("one")), "archive")
    subprocess.run([sys.executable, "-c", code + "assert not {'torch', 'transformers'} & {*sys.modules}"], check=True)


@pytest.mark.parametrize(
    ("files", "config", "message"),
    [
        (["opus.spm32k.npz", "source.spm"], None, "a native Marian model"),
        (["checkpoint_best.pt", "dict.de.txt"], None, "a fairseq checkpoint"),
        (["model_step_9.pt"], None, "a pickled checkpoint"),
        (["model.bin"], {"bos_token": "<s>"}, "a CTranslate2 model"),
        (["adapter_config.json", "adapter_model.safetensors"], None, "a PEFT adapter"),
        (["tf_model.h5"], T5, "a TensorFlow model"),
        ([], T5, "has no weights"),
        (["notes.txt"], None, "is not a model folder"),
        (["model.safetensors"], {"model_type": "bert", "architectures": ["BertModel"]}, r"\(bert\) cannot write text"),
        (["model.safetensors"], T5 | {"model_type": "whisper", "num_mel_bins": 80}, "speech"),
        (["model.safetensors"], T5 | {"auto_map": {}}, "its own Python code"),
        (["model.safetensors", "config.json"], None, "config.json of other is damaged"),
    ],
)
def test_other_formats_are_refused_by_name(files, config, message):
    folder_of("other", files, config)
    for attempt in (job, open_model):
        with pytest.raises(SemaugError, match=message):
            attempt("other")


@pytest.mark.parametrize("path", ["models/scm", "results/demo/models/scn", "./scn", "/no/such", "scn", Path("a/b")])
def test_a_mistyped_path_never_reaches_the_hub(monkeypatch, path):
    folder_of("models")
    monkeypatch.delattr(hub, "download")
    with pytest.raises(SemaugError, match="is not a model folder: it does not exist"):
        open_model(path)


def test_an_imported_model_needs_neither_its_source_nor_its_settings(here):
    place, results = imported(job(checkpoints.t5(here / "t5")))
    expected = open_model("t5", prefix="one to ten: ").network
    shutil.rmtree("t5")
    model = open_model(place)
    assert (model.source.language, model.target.language, model.network.head) == ("en", "de", expected.head)
    assert (results["own_engine"], results["parameters"]) == (False, expected.model.num_parameters())
    with pytest.raises(SemaugError, match="translates en to de, but here a model from de to en is needed"):
        imported(job(place, "de", "en"))


def test_marian_becomes_a_folder_of_ours_which_keeps_its_direction(here):
    place, results = imported(job(checkpoints.marian(here / "opus")))
    assert results["own_engine"]
    assert Model.load(imported(job(place))[0]).source == open_model("opus").source
    with pytest.raises(SemaugError, match="translates en to de, but here a model from de to en is needed"):
        imported(job(place, "de", "en"))


def test_planning_refuses_a_marian_model_that_our_engine_cannot_express_as_a_start(here):
    uneven = checkpoints.marian(here / "uneven", decoder_ffn_dim=16)
    untied = checkpoints.marian(here / "untied", tie_word_embeddings=False)
    for model, reason in ((uneven, "different shapes"), (untied, "output layer"), (folder_of("t5", config=T5), "t5")):
        assert not checked(model).misread
        with pytest.raises(SemaugError, match=f"cannot be fine-tuned.*{reason}"):
            checked(model, to_train=True)


def test_a_model_with_an_scn_may_translate_but_is_no_starting_point(here):
    save_ours(here / "scn", scn=True)
    with pytest.raises(SemaugError, match="has an SCN"):
        checked("scn", to_train=True)
    assert Model.load(imported(job("scn"))[0]).network.architecture.scn


def test_planning_refuses_a_start_of_other_conventions(here):
    lower = Conventions(lowercase=True)
    save_ours(here / "lower", lower)
    assert checked("lower", to_train=True, conventions=lower) == checked("lower")
    with pytest.raises(SemaugError, match=r"data\.lowercase must be true, as it was for lower"):
        checked("lower", to_train=True)
    with pytest.raises(SemaugError, match=r"data\.tokenized must be false"):
        checked(checkpoints.marian(here / "opus"), to_train=True, conventions=Conventions(tokenized=True))


def test_our_model_serves_its_direction_in_any_spelling_and_no_other(here):
    save_ours(here / "ours")
    model = Model.load(imported(job("ours", "eng", "deu_Latn"))[0])
    assert (model.source.language, model.target.language) == ("eng", "deu_Latn")
    with pytest.raises(SemaugError, match="translates en to de, but here a model from de to en is needed"):
        checked("ours", "de", "en")


@pytest.mark.parametrize("layout", ["safetensors", "archive", "pickle"])
@pytest.mark.parametrize("random_head", [False, True])
def test_only_a_marian_model_with_a_random_head_gets_a_new_key(here, layout, random_head):
    folder = checkpoints.resave(checkpoints.marian(here / "opus"), layout, random_head)
    old = {"identity": job(folder).origin.identity, "prefix": None, "source_code": None, "target_code": None}
    assert (key(checked(folder, to_train=True)) != old) == random_head


def test_the_head_of_a_model_on_the_hub_is_looked_at_once_and_its_commit_stays(here, monkeypatch):
    remote = checkpoints.resave(checkpoints.marian(here / "remote"), "archive")
    cache = shutil.copytree(remote, here / "cache", ignore=shutil.ignore_patterns("*.bin"))
    monkeypatch.setattr(hub, "describe", lambda *_: {"identity": "aaa", "family": "marian", "parameters": 100})
    monkeypatch.setattr(hub, "descriptions", lambda _, commit: {"aaa": cache}[commit])
    monkeypatch.setattr(huggingface_hub.HfApi, "list_repo_files", lambda *_, **__: origins.file_names(remote))
    monkeypatch.setattr(
        huggingface_hub.HfFileSystem, "open", lambda _, path, *__, **___: (remote / Path(path).name).open("rb")
    )
    first = checked("owner/opus")
    shutil.rmtree(remote)
    assert (first.misread, checked("owner/opus")) == (True, first)


def test_looking_at_pickled_weights_runs_none_of_their_code(here):
    class Payload:
        def __reduce__(self):
            return open, (str(here / "ran"), "w")

    folder = checkpoints.resave(checkpoints.marian(here / "opus"), "pickle")
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(SemaugError, match=r"the weights of .*opus cannot be read"):
        checked(folder)
    assert not (here / "ran").exists()


def test_the_key_moves_where_the_steering_or_the_bans_have_changed(here):
    madlad = checkpoints.madlad(here / "madlad")
    assert key(checked(madlad)) == key(job(madlad, prefix="<2de> ").origin) != key(job(madlad).origin)
    plain, extended = checkpoints.nllb(here / "plain"), checkpoints.nllb(here / "extended", letters="ӧ")
    assert key(checked(plain)) == key(job(plain).origin)
    assert key(checked(extended)) != key(job(extended).origin)


def test_an_imported_model_can_be_steered_anew(here):
    place, _ = imported(job(checkpoints.nllb(here / "nllb")))
    anew = open_model(place, target_code="fra_Latn")
    assert (anew.source.prefix, anew.target.prefix) == ("eng_Latn", "fra_Latn")


def test_a_folder_that_changed_after_planning_is_not_imported():
    planned = job(folder_of("one", config=T5))
    Path("one/model.safetensors").write_bytes(b"other")
    with pytest.raises(SemaugError, match="has changed since this run was planned"):
        imported(planned)


def test_systems_fine_tune_a_marian_model_on_what_a_t5_writes(here):
    start = checkpoints.marian(here / "opus", tags=[">>deu<<", ">>nld<<"])
    pretrained = {"start": {"model": str(start), "target_code": "deu"}}
    pretrained["reverse"] = {"model": str(checkpoints.t5(here / "t5")), "prefix": "ten to one: "}
    plan = toys.make(toys.toy_config(here, 40, systems=["scn"], samples=1, **pretrained), "train")
    assert not {"train_reverse", "train_start"} & {job.rule for job in plan.jobs.values()}
    before, after = open_model(start, target_code="deu"), Model.load(plan.view["models/scn"])
    assert (after.source, after.target) == (before.source, before.target)
    assert 0 < (after.network.target_embedding - before.network.target_embedding).abs().max() < 0.05
