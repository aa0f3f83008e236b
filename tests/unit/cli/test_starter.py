import re
from pathlib import Path

import pytest
from toys import make, number_pairs, results, write_corpus, write_lines
from typer.testing import CliRunner

from semaug import SemaugError
from semaug.cli.main import app
from semaug.cli.starter import method, sized
from semaug.settings.config import parse_config
from semaug.settings.loading import CONFIG, read_config
from semaug.text.corpus import Corpus

pytestmark = pytest.mark.usefixtures("here")

PAIRS = number_pairs(200)


def init(*arguments, source="en", target="de"):
    command = ["init", "--source", source, "--target", target, *arguments]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def test_held_out_sets_are_sound_apart_from_each_other_and_from_training():
    noise = [("", "leer"), ("same", "same"), *((source, "noch einmal anders") for source, _ in PAIRS[:20])]
    write_lines("my: #1.tsv", map("\t".join, PAIRS + noise + PAIRS[:50]))
    init("--train", "my: #1.tsv")
    valid, test = (list(Corpus(f"held-out/{key}", "en", "de").pairs()) for key in ("valid", "test"))
    assert len(valid) == len(test) == 13
    assert len({side for pair in valid + test for side in pair if side}) == 4 * 13
    prepared = make(read_config(CONFIG), "prepare").targets["prepare"][0]
    assert results(prepared)["dropped"]["overlap"] >= 2 * 13


def test_given_sets_are_used_and_only_the_missing_one_is_held_out():
    write_corpus("train", PAIRS, ("no", "de"))
    write_corpus("dev", PAIRS[:150], ("no", "de"))
    init("--train", "train", "--valid", "dev", source="no")
    config = parse_config(read_config(CONFIG))
    assert (config.source, config.data.valid[0].path, config.data.tokenized) == ("no", "dev", False)
    assert set(Corpus(config.data.test["test"].path, "no", "de").pairs()) < set(PAIRS[150:])


@pytest.mark.parametrize("taken", ["config.yaml", "held-out/test.de"])
def test_nothing_is_overwritten_or_half_written(here, taken):
    write_corpus("train", PAIRS)
    Path("held-out").mkdir()
    Path(taken).write_text("mine")
    before = set(here.rglob("*"))
    with pytest.raises(SemaugError, match="exists already"):
        init("--train", "train")
    assert (set(here.rglob("*")), Path(taken).read_text()) == (before, "mine")


def test_a_corpus_too_small_to_share_is_refused():
    write_corpus("train", PAIRS[:10])
    with pytest.raises(SemaugError, match="Give --valid and --test"):
        init("--train", "train")


def test_tokenised_text_and_the_wrong_script_are_noticed():
    write_corpus("train", [(s.replace(".", " ."), t.replace(".", " .")) for s, t in PAIRS], ("en", "ru"))
    assert "'ru' side is in another script" in init("--train", "train", target="ru")
    config = parse_config(read_config(CONFIG))
    assert (config.data.tokenized, config.clean.wrong_script) == (True, False)


def test_the_rules_that_suit_the_corpus_are_on_and_no_noise_is_held_out():
    write_corpus("train", [(f"<p>{s}</p>", f"<p>{t}</p>".replace("ü", "Ã¼")) for s, t in PAIRS])
    said = init("--train", "train")
    assert "clean.markup is off" in said
    assert "% mojibake" in said
    clean = parse_config(read_config(CONFIG)).clean
    assert (clean.markup, clean.mojibake, clean.wrong_language, clean.misaligned) == (False, True, True, False)
    assert "Ã" not in Path("held-out/test.de").read_text()


def test_a_corpus_that_can_teach_a_judge_is_searched_for_misaligned_pairs():
    write_corpus("train", PAIRS * 30)
    init("--train", "train")
    assert parse_config(read_config(CONFIG)).clean.misaligned


def test_swapped_sides_are_refused():
    write_corpus("train", PAIRS, ("de", "en"))
    with pytest.raises(SemaugError, match="swapped"):
        init("--train", "train")
    assert not CONFIG.exists()


def test_monolingual_text_lengthens_the_training_and_the_time_is_told():
    write_corpus("train", PAIRS)
    write_lines("mono: 1.de", ["eins zwei drei vier"] * 90_000)
    said = init("--train", "train", "--mono", "mono: 1.de", "--device", "cpu")
    config = parse_config(read_config(CONFIG))
    assert re.search(r"jobs are left: roughly [\d.]+ min on this CPU", said)
    assert (config.data.mono, [system.name for system in config.systems]) == (["mono: 1.de"], ["baseline", "semaug"])
    assert config.train.updates > sized(1000, 0, gpu=False)["updates"]


def test_what_is_written_for_a_gpu_can_be_planned():
    write_corpus("train", PAIRS)
    assert "on one GPU" in init("--train", "train", "--device", "cuda")


def test_the_tokeniser_follows_the_languages():
    assert {method("en", other) for other in ("de", "ru", "el", "zh", "cmn", "qaa", "deu")} == {"bpe"}
    assert {method("en", other) for other in ("hi", "ja", "th", "ko", "ar", "tam")} == {"sentencepiece"}


def test_a_larger_corpus_gets_a_larger_model_more_merges_and_more_updates():
    choices = [sized(words, 0, gpu=True) for words in (30_000, 1_100_000, 10_000_000, 100_000_000)]
    assert [choice["preset"] for choice in choices] == ["demo", "compact", "small", "base"]
    for key in ("merges", "updates"):
        assert [choice[key] for choice in choices] == sorted({choice[key] for choice in choices})
