import pytest
import sacrebleu

from semaug import SemaugError
from semaug.evaluation.diversity import measure
from semaug.evaluation.scores import score


def test_scores_are_sacrebleus_with_signatures():
    hypotheses, references = ["Der Hund läuft heute schnell."], [["Der Hund läuft heute weg."], ["Ein Hund rennt."]]
    scores = score(hypotheses, references, "de")
    assert scores["bleu"] == sacrebleu.corpus_bleu(hypotheses, references).score
    assert scores["chrf"] == sacrebleu.corpus_chrf(hypotheses, references).score
    assert scores["bleu_signature"].startswith("nrefs:2|case:mixed|eff:no|tok:13a")


def test_the_brevity_penalty_takes_the_closest_reference():
    assert score(["a b c d e f"], [["a b c d e f g"], ["a b c d"]], "en")["bleu"] == pytest.approx(84.65, abs=0.005)


@pytest.mark.parametrize("language", ["zh", "zh-TW", "cmn"])
def test_chinese_is_scored_by_characters(language):
    assert score(["我喜欢这只小猫"], [["我喜欢这只小狗"]], language)["bleu"] == pytest.approx(80.9, abs=0.05)
    assert measure([["我喜欢这只小猫"]], ["我喜欢这只小狗"], language)["bleu"] == pytest.approx(80.9, abs=0.05)


@pytest.mark.parametrize("references", [[["a"], ["b"]], [["a", "b", "c"]], ["ab"], []])
def test_transposed_or_mismatched_references_are_refused(references):
    with pytest.raises(SemaugError):
        score(["a", "b"], references, "en")


def test_edit_distances_count_words():
    table = measure([["a big dog.", "a small cat.", "a big dog."], ["x", "x", "x y"]], ["a big cat.", "x"], "en")
    assert table["syn_real"] == pytest.approx((1 + 1 + 1 + 0 + 0 + 1) / 6)
    assert table["syn_syn"] == pytest.approx((2 + 0 + 2 + 0 + 1 + 1) / 6)
    assert measure([["a"]], ["b"], "en")["syn_syn"] is None
