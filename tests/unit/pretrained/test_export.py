"""Exported models against CTranslate2 and transformers themselves."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import checkpoints
import ctranslate2
import pytest
import torch
import toys
from checkpoints import LINES, PAIRS

from semaug import SemaugError
from semaug.cli.export import export
from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.models.architecture import Architecture
from semaug.models.folder import Model
from semaug.models.kinds import build
from semaug.pretrained.opening import open_model, open_translator
from semaug.pretrained.plain import expressible
from semaug.pretrained.tokens import Tokens, names
from semaug.text.codec import BOS, EOS, PAD, UNK, Codec
from semaug.text.subwords import HEADER

TEXT = [*LINES, "", 'one, "two" (Ж)!', "six five. " * 30]


def save_ours(folder, **shape):
    """A model that would often choose a banned token, or end at once."""
    source, target = (
        toys.learn_codec(language, [pair[i] for pair in PAIRS]) for i, language in enumerate(["en", "de"])
    )
    sizes = {"source_types": len(source), "target_types": len(target), "shared_embeddings": False}
    network = build(toys.network().architecture.model_copy(update=sizes | shape)).initialise().requires_grad_(False)
    for name, weight in network.named_parameters():
        weight.mul_(1 if "embedding" in name or "norm" in name else 4)
    network.target_embedding[[PAD, BOS, UNK, EOS]] *= 2
    Model(network, source, target, 40).save(folder)
    return folder


@pytest.mark.parametrize("save", [save_ours, checkpoints.marian])
def test_greedy_output_of_ctranslate2_is_ours(tmp_path, save):
    export(str(save(tmp_path / "model")), tmp_path / "exported")
    engine, tokens = ctranslate2.Translator(str(tmp_path / "exported"), intra_threads=1), Tokens(tmp_path / "exported")

    def greedy(part):
        [result] = engine.translate_batch([part], beam_size=1, max_decoding_length=len(part) + EXTRA_LENGTH)
        return result.hypotheses[0]

    ours = open_translator(tmp_path / "model", "cpu", "float32", as_is=True).translate(TEXT, beam=1)
    assert [tokens.join(map(greedy, tokens.split(line))) for line in TEXT] == ours
    assert len(set(ours)) > len(TEXT) / 2
    assert len(tokens.split(TEXT[-1])) > 1


def save_joint(folder):
    """One vocabulary and one table of embeddings, with placeholders."""
    codec = toys.learn_codec("en", [line for pair in PAIRS for line in pair])
    sizes = {"source_types": len(codec) + 8, "target_types": len(codec) + 8, "placeholders": 8}
    network = build(toys.network().architecture.model_copy(update=sizes)).initialise().requires_grad_(False)
    for name, weight in network.named_parameters():
        weight.mul_(1 if "embedding" in name or "norm" in name else 4)
    network.target_embedding[len(codec) :] *= 2
    Model(network, codec, Codec("de", codec.codes, codec.pieces[4:]), 40).save(folder)
    return folder


def readme_function(folder, monkeypatch):
    """The `translate` that an export's README defines."""
    monkeypatch.chdir(folder)
    [code], defined = re.findall(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL), {}
    exec(code, defined)
    return code, defined


@pytest.mark.parametrize("library", ["ctranslate2", "transformers"])
@pytest.mark.parametrize("save", [save_ours, save_joint, checkpoints.marian])
def test_the_code_in_the_readme_gives_our_greedy_text_without_semaug(tmp_path, monkeypatch, save, library):
    folder = save(tmp_path / "model")
    (folder / "README.md").write_text("# The card\n")
    export(str(folder), tmp_path / "exported", library)
    code, defined = readme_function(tmp_path / "exported", monkeypatch)
    assert "semaug" not in code
    assert Path("README.md").read_text().startswith("# The card\n")
    translator, theirs = open_translator(folder, "cpu", "float32", as_is=True), []
    for line in LINES[:5]:
        if library == "transformers":  # random weights run to the limit, which there is the same for all lines
            defined["model"].generation_config.max_new_tokens = len(translator.model.source.encode(line)) + EXTRA_LENGTH
        theirs.append(defined["translate"](line))
    assert theirs == translator.translate(LINES[:5], beam=1)
    assert len(set(theirs)) > 1


def test_int8_is_what_ctranslate2_then_computes_in(tmp_path):
    export(str(save_ours(tmp_path / "model")), tmp_path / "exported", quantization="int8")
    assert ctranslate2.Translator(str(tmp_path / "exported")).compute_type.startswith("int8")
    with pytest.raises(SemaugError, match="--format ctranslate2"):
        export(str(tmp_path / "model"), tmp_path / "other", "transformers", "int8")


def test_jieba_is_refused_for_transformers_and_left_to_semaug_for_ctranslate2(tmp_path, monkeypatch, caplog):
    model = open_model(save_ours(tmp_path / "model"))
    replace(model, source=Codec("zh", model.source.codes, model.source.pieces[4:])).save(tmp_path / "model")
    with pytest.raises(SemaugError, match=r"jieba.*subwords: \{method: sentencepiece\}"):
        export(str(tmp_path / "model"), tmp_path / "exported", "transformers")
    export(str(tmp_path / "model"), tmp_path / "exported")
    assert "needs semaug" in caplog.text
    ours = open_translator(tmp_path / "model", "cpu", "float32", as_is=True).translate(LINES[:1], beam=1)
    assert [readme_function(tmp_path / "exported", monkeypatch)[1]["translate"](LINES[0])] == ours


def test_a_piece_that_spells_a_control_token_has_a_name_of_its_own():
    assert len(set(names(Codec("en", HEADER, ["</s>", "<unk>", "a"])))) == 7


@pytest.mark.parametrize(
    ("save", "reason"),
    [
        (partial(save_ours, scn=True), "scn: true"),
        (partial(save_ours, latent="sdec"), "latent: sdec"),
        (partial(save_ours, kind="lstm", heads=1), "kind: lstm"),
        (checkpoints.t5, "through transformers"),
    ],
)
def test_a_model_that_ctranslate2_cannot_express_is_refused_with_the_reason(tmp_path, save, reason):
    with pytest.raises(SemaugError, match=f"cannot be exported.*{reason}"):
        export(str(save(tmp_path / "model")), tmp_path / "exported")
    assert not (tmp_path / "exported").exists()


def test_a_layer_weight_or_setting_that_the_export_has_never_heard_of_is_refused():
    class Rotary(Architecture):
        rotary: bool = False

    layer, weight, setting = (toys.network() for _ in range(3))
    layer.decoder[0].attention.norm = torch.nn.RMSNorm(8)
    weight.encoder[0].feed_forward.gate = torch.nn.Parameter(torch.ones(1))
    setting.architecture = Rotary(**setting.architecture.model_dump())
    assert expressible(setting) is setting
    setting.architecture = setting.architecture.model_copy(update={"rotary": True})
    for network, reason in ((layer, "RMSNorm"), (weight, r"encoder\.0\.feed_forward\.gate"), (setting, "rotary")):
        with pytest.raises(SemaugError, match=reason):
            expressible(network)


def test_export_overwrites_nothing(tmp_path):
    with pytest.raises(SemaugError, match="exists already"):
        export(str(save_ours(tmp_path)), tmp_path)
