"""M2M100 and NLLB in our engine, against transformers."""

import shutil
from functools import partial

import checkpoints
import pytest
import torch
import toys
import transformers
from checkpoints import LINES, PAIRS

from semaug import SemaugError, load
from semaug.data.ragged import Ragged
from semaug.decoding.batching import one_a_row
from semaug.decoding.translator import Translator
from semaug.inputs.steering import Direction
from semaug.models.folder import Model
from semaug.pretrained import seq2seq
from semaug.pretrained.checkpoint import Checkpoint
from semaug.pretrained.export import export
from semaug.settings.decoding import Beam, Sample
from semaug.text.codec import SPECIALS

NLLB = {"source_code": "eng_Latn", "target_code": "deu_Latn"}
KINDS = {
    "m2m100": (checkpoints.m2m100, {"source_code": "en", "target_code": "de"}),
    "nllb": (checkpoints.nllb, NLLB),
    "unscaled": (partial(checkpoints.nllb, scale_embedding=False, activation_function="gelu"), NLLB),
}


@pytest.fixture(scope="module", params=KINDS)
def built(request, tmp_path_factory):
    builder, codes = KINDS[request.param]
    return builder(tmp_path_factory.mktemp("built") / "model"), codes


@torch.inference_mode()
def test_ids_and_logits_are_those_of_transformers(built, tmp_path):
    folder, codes = built
    load(folder, "cpu", **codes).model.save(tmp_path)
    ours, (sources, targets) = Model.load(tmp_path), zip(*PAIRS[:6], ("one ☃☃ two", "zwei"), strict=True)
    languages = {"src_lang": codes["source_code"], "tgt_lang": codes["target_code"]}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **languages)
    batch = tokenizer(list(sources), text_target=list(targets), padding=True, return_tensors="pt")
    source, target = (
        one_a_row(Ragged.of(list(map(codec.encode, lines))), "cpu")
        for codec, lines in ((ours.source, sources), (ours.target, targets))
    )
    pieces = ["<pad>", "</s>", "</s>", "<unk>", *ours.target.pieces[SPECIALS:]]
    order, network, real = (
        torch.tensor(tokenizer.convert_tokens_to_ids(pieces)),
        ours.network.eval(),
        target.segments > 0,
    )
    assert torch.equal(order[source.tokens], batch["input_ids"])
    logits = network.output.logits(
        network.forward(network.encode(source), source, target).states, torch.zeros(len(network.target_embedding))
    )
    expected = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)(**batch).logits
    torch.testing.assert_close(logits[real][:, : len(order)], expected[real][:, order], atol=2e-4, rtol=0)


def test_samples_beams_and_scores_are_those_of_the_way_through_transformers(built):
    """Release 0.2.0 took that way, so what it sampled still counts."""
    folder, codes = built
    own = load(folder, "cpu", **codes)
    wrapped = Translator(seq2seq.wrap(Checkpoint.read("", folder), Direction(**codes)))
    for method in (Sample(hbar=0, samples=3), Beam(beam=3, length_penalty=0.6, samples=2)):
        ours, theirs = (engine.generate(LINES[-4:], method) for engine in (own, wrapped))
        assert own.texts(ours) == wrapped.texts(theirs)
        assert ours.facts["log_probability"] == pytest.approx(theirs.facts["log_probability"], abs=1e-2)
    for ours, theirs in zip(own.rescore(PAIRS[:3]), wrapped.rescore(PAIRS[:3]), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)


def test_no_text_is_a_language_token_and_no_export_is_made(built, tmp_path):
    model = load(built[0], "cpu", **built[1]).model
    first, *rest = model.source.encode(f"one {model.target.prefix} {model.source.prefix} </s>")
    assert first == model.source.language_ids[0]
    assert not {0, 1, 2, *model.source.language_ids} & set(rest)
    for library in ("ctranslate2", "transformers"):
        with pytest.raises(SemaugError, match="cannot be exported: it has the setting sinusoids: fairseq"):
            export(model, tmp_path / library, library)


def test_a_trimmed_model_teaches_and_is_fine_tuned_and_needs_its_files_no_more(here):
    given = {"model": str(checkpoints.nllb(here / "nllb")), "trim": True}
    steps = {"forth": {"generate": {"by": "start", "from": "source"}}}
    steps["model"] = {"train": {"init": "start", "data": ["real", "forth", "synthetic"]}}
    config = toys.toy_config(
        here, 20, start=given, reverse=given, samples=1, systems=[{"name": "mine", "steps": steps}]
    )
    plan, whole = toys.make(config, "train"), load("nllb", "cpu", **NLLB).model
    shutil.rmtree("nllb")
    tuned, reverse = (load(plan.view[f"models/{name}"], "cpu") for name in ("mine", "reverse"))
    assert (tuned.model.target.prefix, reverse.model.target.prefix) == ("deu_Latn", "eng_Latn")
    assert set(whole.source.pieces) - set(tuned.model.source.pieces) == {"tt"}
    assert tuned.model.source.decode(tuned.model.source.encode("otto")) == "otto"
    assert not torch.equal(tuned.model.network.decoder_norm.bias, whole.network.decoder_norm.bias)
    assert "_Latn" not in tuned.translate(LINES[:1])[0]


def test_a_model_that_reads_its_code_last_runs_through_transformers_and_is_no_start(here):
    folder = checkpoints.nllb(here / "legacy", legacy=True)
    assert isinstance(load(folder, "cpu", **NLLB).model.network, seq2seq.Seq2Seq)
    with pytest.raises(SemaugError, match=r"cannot be fine-tuned.*legacy_behaviour"):
        toys.plan_of(toys.toy_config(here, 20, start={"model": "legacy"}))
