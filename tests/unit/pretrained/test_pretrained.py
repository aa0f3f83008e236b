"""Hugging Face models against transformers itself."""

import json
import math
import pickle
import shutil
from functools import partial

import checkpoints
import huggingface_hub
import pytest
import torch
import transformers
from checkpoints import LINES, PAIRS
from safetensors.torch import load_file, save_file

from semaug import SemaugError
from semaug.data.ragged import Ragged
from semaug.decoding.batching import one_a_row
from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.decoding.translator import Translator
from semaug.inputs.cards import read_card
from semaug.inputs.origins import Origin
from semaug.inputs.steering import Direction, steer
from semaug.models.transformer import Transformer
from semaug.pretrained import seq2seq
from semaug.pretrained.checkpoint import Checkpoint
from semaug.pretrained.opening import open_model, open_translator, read_model
from semaug.settings.decoding import Beam, Sample
from semaug.settings.pretrained import Pretrained, Steering
from semaug.text.codec import SPECIALS, UNK

MARIANS = {
    "opus": {},
    "unscaled": {"scale_embedding": False, "activation_function": "gelu"},
    "separate": {"separate": True, "activation_function": "relu"},
}
# How each is built, what we are told, and what a user of transformers would pass to `generate`.
OTHERS = {
    "t5": (checkpoints.t5, {"prefix": "one to ten: "}, {}),
    "nllb": (
        checkpoints.nllb,
        {"source_code": "fra_Latn", "target_code": "deu_Latn"},
        {"forced_bos_token_id": "deu_Latn"},
    ),
    "m2m100": (checkpoints.m2m100, {"source_code": "fr", "target_code": "de"}, {"forced_bos_token_id": "__de__"}),
    "mbart50": (checkpoints.mbart, {"source_code": "fr_XX", "target_code": "de_DE"}, {"forced_bos_token_id": "de_DE"}),
    "mbart": (
        partial(checkpoints.mbart, kind="MBartTokenizer"),
        {"source_code": "fr_XX", "target_code": "de_DE"},
        {"decoder_start_token_id": "de_DE"},
    ),
    "fsmt": (checkpoints.fsmt, {}, {}),
    "uneven marian": (partial(checkpoints.marian, decoder_ffn_dim=16), {}, {}),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of a checkpoint by its name above. Read only."""
    root = tmp_path_factory.mktemp("checkpoints")
    builders = {name: partial(checkpoints.marian, **settings) for name, settings in MARIANS.items()}
    builders |= {name: builder for name, (builder, _, _) in OTHERS.items()}
    builders["madlad"] = checkpoints.madlad
    builders["tagged"] = partial(checkpoints.marian, tags=[">>deu<<", ">>nld<<"])
    return lambda name: root / name if (root / name).exists() else builders[name](root / name)


def translator(folder, **options):
    return open_translator(folder, "cpu", "float32", **options)


def theirs(folder, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(folder), tokenizer


def their_greedy(model, tokenizer, line, prefix="", **first):
    """One line alone, under our bans and our limit."""
    first = {key: tokenizer.convert_tokens_to_ids(token) for key, token in first.items()}
    forced = int("forced_bos_token_id" in first)
    types, end = len(model.get_output_embeddings().weight), model.generation_config.eos_token_id
    banned = {
        *seq2seq.control_ids(Checkpoint("", model, tokenizer)),
        *range(getattr(tokenizer, "tgt_vocab_size", len(tokenizer)), types),
    }
    if getattr(tokenizer, "separate_vocabs", False):
        banned = {tokenizer.target_encoder[token] for token in ("<unk>", "<pad>")}
    banned -= {end}

    def allowed(_, past):
        ids = [i for i in range(types) if i not in banned]
        return [first["forced_bos_token_id"]] if len(past) <= forced else ids

    [ids] = model.generate(
        **tokenizer(prefix + line, return_tensors="pt"),
        **first,
        prefix_allowed_tokens_fn=allowed,
        min_new_tokens=1 + forced,
        max_new_tokens=len(tokenizer.tokenize(line)) + EXTRA_LENGTH + forced,
        forced_eos_token_id=None,
    )
    return " ".join(tokenizer.decode([i for i in ids[1 + forced :] if i != end]).split())


@pytest.mark.parametrize("name", MARIANS)
@torch.inference_mode()
def test_a_marian_model_in_our_engine_has_the_logits_of_transformers(built, name):
    ours, (model, tokenizer) = translator(built(name)).model, theirs(built(name))
    assert isinstance(ours.network, Transformer)
    sources, targets = zip(*PAIRS[:6], strict=True)
    batch = tokenizer(list(sources), text_target=list(targets), padding=True, return_tensors="pt")
    source, target = (
        one_a_row(Ragged.of([codec.encode(line) for line in lines]), "cpu")
        for codec, lines in ((ours.source, sources), (ours.target, targets))
    )
    logits = ours.network.output.logits(ours.network.forward(ours.network.encode(source), source, target).states, 0)
    vocabulary = tokenizer.target_encoder if tokenizer.separate_vocabs else tokenizer.encoder
    order = [vocabulary[piece] for piece in ["<pad>", "<pad>", "</s>", "<unk>", *ours.target.pieces[SPECIALS:]]]
    real = target.segments.bool()
    torch.testing.assert_close(logits[real][:, : len(order)], model(**batch).logits[real][:, order], atol=2e-4, rtol=0)


@pytest.mark.parametrize("name", MARIANS)
def test_a_marian_model_saved_as_ours_has_the_greedy_output_of_transformers(built, name, tmp_path):
    open_model(built(name)).save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["format"] == 3
    found = translator(tmp_path).translate(LINES[-5:], beam=1)
    reference = theirs(built(name))
    assert found == [their_greedy(*reference, line) for line in LINES[-5:]]
    assert len(set(found)) > 2


@pytest.mark.parametrize(
    ("name", "without"),
    [("opus", ()), ("opus", ("model.shared", "model.encoder.embed_tokens")), ("separate", ()), ("uneven marian", ())],
)
def test_the_random_head_of_an_old_marian_checkpoint_is_not_used(built, tmp_path, name, without):
    old = checkpoints.resave(shutil.copytree(built(name), tmp_path / "old"), without=without)
    ours, sound = translator(old), translator(built(name))
    assert type(ours.model.network) is type(sound.model.network)
    assert ours.translate(LINES[:3], beam=1) == sound.translate(LINES[:3], beam=1)


def test_madlad_keeps_its_own_head_and_reads_its_tag_before_each_line(built):
    ours, stored = open_model(built("madlad"), target_code="de"), load_file(built("madlad") / "model.safetensors")
    assert torch.equal(ours.network.model.lm_head.weight, stored["lm_head.weight"])
    assert torch.equal(ours.network.model.encoder.embed_tokens.weight, stored["decoder.embed_tokens.weight"])
    tag = ours.source.pieces.index("<2de>")
    assert ours.network.head[-1] + SPECIALS == tag
    assert tag in ours.network.controls
    assert tag not in ours.source.encode("one <2de> two")
    with pytest.raises(SemaugError, match=r"needs a target_code.*de, en, zh"):
        open_model(built("madlad"))


def test_letters_that_were_added_to_nllb_are_text(tmp_path):
    folder = checkpoints.nllb(tmp_path, letters=["ӧ", "myv_Cyrl"])
    model = open_model(folder, source_code="eng_Latn", target_code="myv_Cyrl")
    letter, code = map(model.target.pieces.index, ["ӧ", "myv_Cyrl"])
    assert (letter in model.target.language_ids, code in model.target.language_ids) == (False, True)
    assert letter in model.source.encode("one ӧ")


def test_a_marian_model_with_several_targets_is_told_which_by_its_tag(built):
    reference, folder = theirs(built("tagged")), built("tagged")
    codec = open_model(folder, target_code="nld").source
    assert [codec.pieces[i] for i in codec.encode(LINES[0])] == reference[1].tokenize(f">>nld<< {LINES[0]}")
    assert open_model(folder, prefix=">>nld<< ").source == codec
    with pytest.raises(SemaugError, match=r"needs a target_code.*deu, nld|needs a target_code.*nld, deu"):
        open_model(folder)


@pytest.mark.parametrize("name", OTHERS)
def test_greedy_output_of_a_batch_is_that_of_transformers_line_by_line(built, name):
    _, options, first = OTHERS[name]
    ours = translator(built(name), **options)
    assert isinstance(ours.model.network, Transformer if name in ("nllb", "m2m100") else seq2seq.Seq2Seq)
    reference = theirs(built(name), **({"src_lang": options["source_code"]} if first else {}))
    found = ours.translate(LINES[-5:], beam=1)
    assert found == [their_greedy(*reference, line, options.get("prefix", ""), **first) for line in LINES[-5:]]
    assert len(set(found)) > 2


def test_both_engines_give_one_marian_model_the_same_samples_and_beams(built):
    own = translator(built("opus"))
    wrapped = Translator(seq2seq.wrap(Checkpoint.read("opus", built("opus")), Direction()))
    searches = [
        lambda engine: engine.generate(LINES, Sample(hbar=0, samples=3)),
        lambda engine: engine.generate(LINES, Beam(beam=3, length_penalty=0.6, samples=2)),
    ]
    for search in searches:
        ours, others = ([one for group in search(engine) for one in group] for engine in (own, wrapped))
        assert [own.model.target.decode(one.ids) for one in ours] == [
            wrapped.model.target.decode(one.ids) for one in others
        ]
        assert [one.log_probability for one in ours] == pytest.approx([one.log_probability for one in others], abs=1e-2)
        assert len({one.steps for one in ours}) > 3  # so sentences left the batch at different times


def test_the_encoder_runs_once_for_a_sentence_and_finished_sentences_leave(built):
    ours = translator(built("t5"), prefix="")
    model, encoded, decoded = ours.model.network.model, [], []
    model.encoder.register_forward_hook(lambda _, __, output: encoded.append(len(output[0])))
    model.decoder.register_forward_hook(lambda _, __, output: decoded.append(tuple(output[0].shape[:2])))
    ours.sample(LINES, hbar=0, samples=3)
    assert encoded == [len(LINES)]
    assert decoded[:2] == [(len(LINES), 1), (3 * len(LINES), 1)]
    assert decoded[-1][0] < len(LINES)


def test_text_is_never_a_control_token_and_none_is_written(built):
    ours = translator(built("mbart50"), **OTHERS["mbart50"][1])
    codec, controls = ours.model.source, set(ours.model.network.controls)
    unknown = codec.pieces.index("<unk>")
    assert not set(codec.encode("one </s> two de_DE <pad>")) & controls - {unknown}
    groups = ours.generate(LINES, Sample(hbar=0, samples=4))
    assert not {i for group in groups for one in group for i in one.ids} & {*controls, UNK}


def test_an_overlong_line_stays_within_the_positions_of_the_model(built):
    ours = translator(built("mbart50"), **OTHERS["mbart50"][1])
    ours.model.network.last_step = 20
    [[empty], [long]] = ours.generate(["", "one two. " * 100], Sample(hbar=math.inf, samples=1))
    parts = ours.model.source.cut(ours.model.source.encode("one two. " * 100), ours.model.max_length)
    assert (empty.ids, max(map(len, parts)) <= 64) == ([], True)
    assert 21 < long.steps <= 21 * len(parts)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t5", {"prefix": "one to ten: "}),
        ("m2m100", {"source_code": "en", "target_code": "de"}),
        ("nllb", {"source_code": "eng_Latn", "target_code": "deu_Latn"}),
        ("madlad", {"prefix": "<2de> "}),
        ("mbart50", {"source_code": "en_XX", "target_code": "de_DE"}),
    ],
)
def test_prefix_and_codes_follow_from_the_languages(built, name, expected):
    _, direction = read_model(Pretrained(model=name), built(name), source="en", target="de")
    assert direction == Direction(source="en", target="de", **expected)
    card = read_card(name, json.loads((built(name) / "config.json").read_text())["model_type"], built(name))
    assert set(card.codes) == set(Checkpoint.read(name, built(name)).language_ids)
    assert steer(name, card, Steering(), source="en", target="de") == direction  # as planning finds it


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t5", {}, "has none for de to en"),
        ("t5", {"target_code": "en"}, "has no language codes"),
        ("fsmt", {}, "reads en, but here a model that reads de is needed"),
        ("nllb", {"source_code": "deu_Latn", "target_code": "en"}, "no target_code 'en'.*eng_Latn"),
        ("opus", {}, "reads en, but here a model that reads de is needed"),
    ],
)
def test_a_model_that_would_go_the_wrong_way_is_refused(built, name, options, message):
    with pytest.raises(SemaugError, match=message):
        read_model(Pretrained(model=name, **options), built(name), source="de", target="en")


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built("t5"), tmp_path / "t5")


def test_pickled_weights_give_their_tensors_and_never_run_code(built, copy):
    class Payload:
        def __reduce__(self):
            return open, (str(copy / "ran"), "w")

    torch.save(load_file(copy / "model.safetensors"), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    assert translator(copy).translate(LINES[:2]) == translator(built("t5")).translate(LINES[:2])
    (copy / "pytorch_model.bin").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(SemaugError, match="transformers cannot use"):
        open_model(copy)
    assert not (copy / "ran").exists()


def test_a_marian_model_in_the_layout_of_2020_comes_from_the_hub_with_only_what_it_needs(built, here, monkeypatch):
    remote = shutil.copytree(built("opus"), here / "remote")
    weights = theirs(remote)[0].state_dict()
    torch.save({name: weights[name] for name in weights.keys() - {"lm_head.weight"}}, remote / "pytorch_model.bin")
    (remote / "model.safetensors").rename(remote / "tf_model.h5")
    (remote / "generation_config.json").unlink()
    (remote / "tokenizer_config.json").write_text('{"target_lang": "de", "source_lang": "en"}')
    (cache := here / "cache").mkdir()

    def snapshot_download(name, allow_patterns, **_):
        for file in huggingface_hub.utils.filter_repo_objects(
            [f.name for f in remote.iterdir()], allow_patterns=allow_patterns
        ):
            shutil.copy(remote / file, cache)
        return cache

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    assert translator("owner/opus").translate(LINES[:3]) == translator(built("opus")).translate(LINES[:3])
    assert not (cache / "tf_model.h5").exists()


def test_missing_weights_or_a_missing_tokeniser_are_not_made_up(copy):
    (copy / "tokenizer.json").rename(copy / "aside")
    with pytest.raises(SemaugError, match="has no tokeniser"):
        open_model(copy)
    (copy / "aside").rename(copy / "tokenizer.json")
    weights = load_file(copy / "model.safetensors")
    del weights["decoder.final_layer_norm.weight"]
    save_file(weights, copy / "fewer")
    (copy / "fewer").replace(copy / "model.safetensors")
    with pytest.raises(SemaugError, match=r"lacks 1 weights, such as decoder\.final_layer_norm"):
        open_model(copy)


def test_t5_small_translates_by_its_name_on_the_hub(here):
    try:
        origin = Origin.resolve(Pretrained(model="google-t5/t5-small"))
    except SemaugError as error:
        if "hub did not give it" not in str(error):
            raise
        pytest.skip("the Hugging Face hub cannot be reached")
    ours = translator(origin.model, prefix="translate English to German: ")
    assert ours.translate(["The house is wonderful.", ""], beam=2) == ["Das Haus ist wunderbar.", ""]
    assert (len(origin.identity), origin.family, origin.parameters // 10**6) == (40, "t5", 60)
