from pathlib import Path

import pytest
from toys import make, number_pairs, results, toy_config, write_corpus, write_lines
from xxhash import xxh3_128_hexdigest

import semaug
from semaug import SemaugError
from semaug.data.prepared import Prepared
from semaug.files import read_json
from semaug.inputs.datasets import Dataset
from semaug.plan.builder import Builder
from semaug.plan.preparation import Preparation
from semaug.runner.build import build
from semaug.settings.config import parse_config
from semaug.stages import prepare
from semaug.text.cleaning import in_wrong_script, overlapping
from semaug.text.codec import UNK
from semaug.text.corpus import Corpus
from semaug.text.lines import read_lines
from semaug.text.loading import load_codec
from semaug.text.rules import implied_rules
from semaug.text.sentencepieces import SentencePieceCodec


@pytest.fixture
def config(here):
    return toy_config(here, 50)


def prepared(config):
    return Prepared(make(config, "prepare").targets["prepare"][0])


def key(config):
    return Preparation(Builder(parse_config(config), {})).prepared


def text(corpus, side=0):
    return list(map(corpus.codec(side).decode, corpus.train(side).tolist()))


def test_a_digest_is_of_the_pairs_whatever_the_form_and_tells_references_apart(here):
    def digest(name, *lines):
        write_lines(name, lines)
        return Dataset.scan(Corpus(name, "en", "de")).digest

    assert (
        digest("a.tsv", "a\tb", "c\td") == digest("a.csv", "de;en", "b;a", "d;c") == xxh3_128_hexdigest(b"a\nb\nc\nd\n")
    )
    assert digest("b.tsv", "en\tde\tde\tde", "a\tb\tc\td") != digest("a.tsv", "a\tb", "c\td")


FAULTS = {
    "empty": ("", "Leer."),
    "overlong": ("one " * 30, "eins " * 30),
    "lopsided": ("one", "eins " * 10),
    "untranslated": ("Good day", "good day"),
    "wrong_script": ("one two", "один два"),
    "overlap": ("six", "anders"),
    "duplicate": ("one", "eins"),
}


@pytest.mark.parametrize("off", FAULTS)
def test_each_filter_drops_its_own_pairs_and_can_be_turned_off(config, off):
    write_corpus("train", [("one", "eins"), *FAULTS.values()])
    write_corpus("valid", [("six", "sechs")])
    corpus = prepared(config | {"clean": dict.fromkeys(FAULTS, True) | {off: False, "max_length": 20}})
    assert text(corpus, 1) == ["eins", FAULTS[off][1].strip()]
    assert {cause for cause, count in results(corpus.folder)["dropped"].items() if count} == set(FAULTS) - {off}


@pytest.mark.parametrize(
    ("language", "line", "wrong"),
    [
        ("zh", "我用 TensorFlow", False),
        ("zh", "Not translated.", True),
        ("en", "Tom 喜欢这只小猫", True),
        ("en", "The word 猫 is 5 µm wide", False),
        ("ja", "コーヒー", False),
        ("sr", "Dobar dan", False),
        ("sr-Cyrl", "Dobar dan", True),
        ("ru", "2024!", False),
        ("qaa", "какой-то", False),
    ],
)
def test_names_numbers_and_second_alphabets_are_not_the_wrong_script(language, line, wrong):
    assert in_wrong_script(line, language) == wrong


def test_every_reference_is_kept_out_of_training(config):
    write_corpus("train", [("one", "eins"), ("two", "zwei")])
    for name, line in {"s": "2", "r1": "II", "r2": "zwei"}.items():
        write_lines(name, [line])
    config["data"]["test"] = {"source": "s", "target": ["r1", "r2"]}
    assert text(prepared(config)) == ["one"]


def test_weights_apply_to_the_kept_pairs_of_their_corpora_and_prepare_nothing_again(config):
    write_corpus("a", [("one", "eins"), ("", ""), ("two", "zwei")])
    write_corpus("b", [("one", "eins")])
    write_corpus("c", [("two", "zwei"), ("three", "drei")])
    config["data"]["train"] = ["a", "b", "c"]
    plain = prepared(config)
    config["data"]["train"] = [{"path": "a", "weight": 0.5}, "b", {"path": "c", "weight": 3}]
    assert key(config) == plain.folder
    assert Prepared(plain.folder, parse_config(config).data.weights).spans == [(0, 2, 0.5), (2, 3, 3)]


def test_lowercasing_and_punctuation_travel_with_the_codec_and_hide_no_overlap(config):
    write_corpus("train", [("ONE … “two”", "EINS „zwei“…"), ("six", "sechs")])
    write_corpus("valid", [("Six", "Sechs – ja")])
    config["data"] |= {"lowercase": True, "normalize_punctuation": True}
    corpus = prepared(config)
    assert text(corpus) == ['one ... "two"']
    assert corpus.codec(0).encode("One … “TWO”") == corpus.train(0).tolist()[0]
    assert corpus.valid(1) == ["sechs - ja"]
    assert overlapping(corpus.hash_pairs([("One … “TWO”", "")]), corpus.hashes).all()


def test_tokenised_text_keeps_its_words(config):
    write_corpus("train", [("it &apos;s e.g. one .", "es ist z.B. eins .")] * 2)
    config["data"]["tokenized"] = True
    corpus = prepared(config | {"clean": {"duplicate": False}})
    assert [corpus.codec(0).pieces[i] for i in corpus.train(0).tolist()[0]] == ["it", "&apos;s", "e.g.", "one", "."]


@pytest.mark.parametrize("codes", ["#version: 0.2\r\no n\r\non e</w>\r\n", "o n 7\non e</w> 5\n"])
def test_given_codes_are_used_and_known_by_their_content(config, codes):
    for name in ("codes", "copy"):
        Path(name).write_bytes(codes.encode())
    corpus = prepared(config | {"subwords": {"reuse": "codes"}})
    assert corpus.codec(0).codes == corpus.codec(1).codes == "#version: 0.2\no n\non e</w>\n"
    assert key(config | {"subwords": {"reuse": "copy", "merges": 7}}) == corpus.folder
    write_lines("copy", ["#version: 0.2", "t w"])
    assert key(config | {"subwords": {"reuse": "copy"}}) != corpus.folder
    with pytest.raises(SemaugError, match=r"train\.en, line 1: expected BPE codes"):
        key(config | {"subwords": {"reuse": "train.en"}})


@pytest.mark.parametrize("codes", ["joint", "separate"])
def test_sentencepiece_loses_no_joiner_no_unspaced_line_and_nothing_outside_its_sample(config, monkeypatch, codes):
    pytest.importorskip("sentencepiece", reason="needs the sentencepiece extra")
    monkeypatch.setattr("semaug.stages.tokenize.BLOCK", 1)
    monkeypatch.setattr(prepare, "SENTENCEPIECE_PAIRS", 1)
    pairs = [("यह क्\u200dष है और वह क्\u200cष है, ठीक है?", "これはそれとは少し違う文字ですよね。"), ("ऊँट", "ラクダ")]
    for name, part in {"train": pairs, "valid": [("a", "b")], "test": [("c", "d")]}.items():
        write_corpus(name, part, ("hi", "ja"))
    corpus = prepared(
        config | {"source": "hi", "target": "ja", "subwords": {"method": "sentencepiece", "codes": codes}}
    )
    assert isinstance(corpus.codec(0), SentencePieceCodec)
    assert list(zip(text(corpus, 0), text(corpus, 1), strict=True)) == pairs
    assert (corpus.codec(0).pieces == corpus.codec(1).pieces) == (codes == "joint")


def test_a_run_with_every_option_leaves_a_model_that_keeps_it(config):
    pytest.importorskip("sentencepiece", reason="needs the sentencepiece extra")
    write_corpus("more", [("", "EINS."), ("One.", "")])
    config["data"] |= {"train": ["train", {"path": "more", "weight": 9}], "lowercase": True}
    config |= {"subwords": {"method": "sentencepiece", "merges": 40}, "clean": {"empty": False}, "systems": ["syn"]}
    plan = make(config, "evaluate")
    assert read_json(plan.view["models/syn"] / "model.json")["format"] == 3
    model = semaug.load(plan.view["models/syn"], device="cpu")
    assert model.translate(["ONE TWO."]) == model.translate(["one two."])
    assert model.model.source.encode("ONE") == model.model.source.encode("one")
    assert list(read_lines(plan.view["synthetic"] / "train.de.gz"))[-6:] == ["eins."] * 3 + [""] * 3


def child(config, parent):
    jobs = {}
    corpus = Prepared(Preparation(Builder(parse_config(config), jobs), codecs=parent).prepared)
    for path, job in jobs.items():
        job.save()
        build(path, 1)
    return corpus


def test_a_parent_model_gives_its_codecs_and_requires_their_conventions(config):
    lower = config | {"data": config["data"] | {"lowercase": True}, "train": {"updates": 1}}
    [parent] = make(lower, "reverse").targets["reverse"]
    write_corpus("train", [("One, TWO.", "Eins zwei.")])

    with pytest.raises(SemaugError, match=r"data\.lowercase must be true"):
        child(config, parent)
    corpus = child(lower, parent)
    assert corpus.codec(0) == load_codec(parent / "model", "en")
    assert corpus.train(0).tolist() == [corpus.codec(0).encode("one, two.")]
    assert UNK in corpus.train(0).ids


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"path": "a", "source": "b"}, "data.train: give a corpus as a path, or"),
        ({"path": "train", "weight": 0}, "data.train.weight: "),
        ({"path": "train", "columns": [0, 1]}, "by number from 1"),
        ({"path": "train", "columns": [2, 1]}, "data.train: .*columns"),
        (["train", {"path": "train"}], "'train' is listed twice"),
    ],
)
def test_a_badly_described_corpus_is_refused(config, train, message):
    config["data"]["train"] = train
    with pytest.raises(SemaugError, match=message):
        key(config)


def into(config, target, pairs, **data):
    for name, part in {"train": pairs, "valid": [("a", "b")], "test": [("c", "d")]}.items():
        write_corpus(name, part, ("en", target))
    return config | {"target": target, "data": config["data"] | data}


@pytest.mark.parametrize(
    ("target", "settings", "moved"),
    [
        *[(code, {}, False) for code in ("de-AT", "zho", "yue", "tr", "nob", "nij", "ko", "tgt")],
        *[(code, {}, True) for code in ("deu", "ja", "th", "wuu")],
        ("deu", {"subwords": {"method": "sentencepiece"}}, False),
        ("ja", {"subwords": {"method": "sentencepiece"}}, False),
        ("jpn", {"subwords": {"method": "sentencepiece"}}, True),
        ("zh-TW", {"clean": {"wrong_script": True}}, False),
        ("pa-PK", {"clean": {"wrong_script": True}}, True),
    ],
)
def test_rules_are_in_the_key_only_where_they_change_the_work(config, target, settings, moved):
    jobs = {}
    path = Preparation(Builder(parse_config(into(config, target, [("e", "f")]) | settings), jobs)).prepared
    assert ("rules" in jobs[path].model_dump(context="key")) == moved


def test_turkish_is_lowercased_by_its_own_rules_unless_the_parent_model_was_not(config, monkeypatch):
    config = into(config, "tr", [("Warm light", "ILIK IŞIK")], lowercase=True) | {"train": {"updates": 1}}
    assert text(prepared(config), 1) == ["ılık ışık"]
    with monkeypatch.context() as earlier:  # a model as 0.2.0 made it
        for module in ("text.codec", "text.cleaning", "plan.preparation"):
            earlier.setattr(f"semaug.{module}.rules_of", lambda language: implied_rules(language.code))
        [parent] = make(config, "reverse").targets["reverse"]
    assert text(child(config, parent), 1) == ["ilik işik"]


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("lopsided", lambda target: f"{target} " * 6),
        ("empty", lambda _: ""),
        ("overlong", lambda target: f"{target} " * 300),
    ],
)
def test_a_great_loss_stops_the_run_until_it_is_accepted(config, cause, spoil):
    pairs = [(source, spoil(target) if i < 8 else target) for i, (source, target) in enumerate(number_pairs(20))]
    config = into(config, "de", pairs)
    with pytest.raises(SemaugError, match=rf"8 of 20 pairs \(40%\): 8 {cause}\. .*max_dropped: 0\.4}}"):
        prepared(config)
    corpus = prepared(config | {"clean": {"max_dropped": 0.4}})
    assert (len(corpus.lines), corpus.folder) == (12, key(config))


def test_blank_rows_and_duplicates_are_no_loss(config):
    assert len(prepared(into(config, "de", [*number_pairs(5), *[("", " ")] * 5] * 4)).lines) == 5


def test_a_great_loss_of_monolingual_text_stops_the_run(config):
    write_lines("news", ["eins zwei.", "", *(f"{i} " * 101 for i in range(3))])
    config["data"]["mono"] = "news"
    with pytest.raises(SemaugError, match=r"data\.mono: .* 3 of 4 lines .* raise mono\.max_length"):
        make(config | {"train": {"updates": 1}}, "synthesize")
    plan = make(config | {"train": {"updates": 1}, "clean": {"max_dropped": 0.75}}, "synthesize")
    assert set(read_lines(plan.view["synthetic-mono"] / "train.de.gz")) == {"eins zwei."}
