import html
import unicodedata
from itertools import cycle

import pandas as pd
import pytest
import sacrebleu
from toys import real_data

from semaug import SemaugError
from semaug.evaluation.diversity import diversity
from semaug.evaluation.metrics import METRICS
from semaug.evaluation.paraphrases import consistency
from semaug.evaluation.scores import against, corpus_bleu, score, score_files
from semaug.evaluation.threshold import choose_hbar
from semaug.jobs.generate import Measured
from semaug.settings.decoding import Beam, Sample
from semaug.text.lines import read_lines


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
    assert diversity([["我喜欢这只小猫"]], ["我喜欢这只小狗"], language)["bleu"] == pytest.approx(80.9, abs=0.05)


@pytest.mark.parametrize(
    ("codes", "line"),
    [
        ("ja jpn JA-jp jpn_Jpan", "明日は雨が降るでしょう。"),
        ("th tha_Thai qaa-Thai", "พรุ่งนี้ฝนจะตก"),
        ("km khm", "ថ្ងៃស្អែកនឹងមានភ្លៀង"),
        ("lo lao", "ມື້ອື່ນຝົນຈະຕົກ"),
        ("my bur mya", "မနက်ဖြန်မိုးရွာမယ်"),
        ("bo tib dz", "སང་ཉིན་ཆར་པ་འབབ"),
    ],
)
def test_a_script_without_spaces_is_scored_by_characters_under_every_code(codes, line):
    expected = sacrebleu.corpus_bleu([line[1:]], [[line]], tokenize="char").score
    for code in codes.split():
        scores = score([line[1:]], [[line]], code, ["multi_bleu"])
        assert 80 < scores["bleu"] == scores["multi_bleu"] == corpus_bleu([line[1:]], [line], code) == expected
        assert all("tok:char" in scores[f"{metric}_signature"] for metric in ("bleu", "multi_bleu"))
        assert diversity([[line[1:]]], [line], code)["syn_real"] == 1


@pytest.mark.parametrize(("code", "others"), [("en", "eng EN-us"), ("fr", "fra fre"), ("tr", "tur_Latn")])
def test_every_spelling_of_a_language_scores_alike(code, others):
    texts = ["It's l'eau, Mr. IŞIK said to us."], [["It's l'air, Mr. ışık said to us."]]
    assert all(score(*texts, other, METRICS) == score(*texts, code, METRICS) for other in others.split())


def test_an_unknown_language_is_not_scored():
    with pytest.raises(SemaugError, match="Did you mean 'zh'"):
        score(["我"], [["我"]], "cn")


def test_composed_and_decomposed_letters_are_the_same_and_the_signature_says_so():
    line = "Tôi muốn học tiếng Việt ở đây"
    apart = unicodedata.normalize("NFD", line)
    for hypothesis, reference in ((line, apart), (apart, line)):
        scores = score([hypothesis], [[reference], [None]], "vi", METRICS)
        assert [scores[name] for name in METRICS] == pytest.approx([100 * (name != "ter") for name in METRICS])
        assert all(scores[f"{name}_signature"].endswith("|unicode:nfc") for name in METRICS)
    assert corpus_bleu([line], [apart], "vi") == pytest.approx(100)
    assert "nfc" not in score([line], [[line]], "vi")["bleu_signature"]


@pytest.mark.parametrize("references", [[["a"], ["b"]], [["a", "b", "c"]], ["ab"], []])
def test_transposed_or_mismatched_references_are_refused(references):
    with pytest.raises(SemaugError):
        score(["a", "b"], references, "en")


def test_mteval_v11b_takes_the_shortest_reference_and_lowercases_only_ascii():
    scores = score(["A b c d e f"], [["a b c d e f g"], ["a b c d"]], "en", ["mteval_v11b", "mteval_v13a"])
    assert (scores["mteval_v11b"], scores["mteval_v13a"] < 84) == (pytest.approx(100), True)
    assert score(["Ä b c d"], [["ä b c d"]], "de", ["mteval_v11b"])["mteval_v11b"] == 0  # and it does not smooth


def test_multi_bleu_counts_moses_tokens():
    scores = score(["It's a „big“ dog"], [['it \'s a " big " dog']], "de", ["multi_bleu", "multi_bleu_lc"])
    assert scores["multi_bleu"] == 0
    assert score(["Ein „großer“ Hund."], [['ein "großer" hund .']], "de", ["multi_bleu_lc"])[
        "multi_bleu_lc"
    ] == pytest.approx(100)
    assert "case:lc|eff:no|tok:moses-de-norm|smooth:none" in scores["multi_bleu_lc_signature"]


def test_lowercased_tokens_are_those_that_multi30k_publishes():
    folder, metric = real_data("multi30k"), METRICS["multi_bleu_lc"]("de")
    ours = [metric._preprocess_segment(line) for line in read_lines(folder / "test2016.de.gz")]
    assert ours == list(map(html.unescape, read_lines(folder / "test2016.lc.norm.tok.de.gz")))
    assert sum(len(line.split()) for line in ours) == 12_103


def test_scores_are_those_that_wmt22_published():
    folder = real_data("wmt22-en-de")
    published = pd.read_csv(folder / "automatic-scores.tsv", sep="\t").set_index(["system", "metric"])["score"]
    for system, (name, references) in zip(
        published.index.unique("system"), cycle({"A": "A", "B": "B", "all": "AB"}.items())
    ):
        files = [
            folder / f"generaltest2022.en-de.{part}.de.gz"
            for part in (f"hyp.{system}", *(f"ref.{r}" for r in references))
        ]
        ours = score_files(files[0], files[1:], "de")
        assert [ours["bleu"], ours["chrf"]] == pytest.approx(
            [published[system, f"{m}-{name}"] for m in ("bleu", "chrf")]
        )


def test_auto_picks_the_papers_hbar_from_its_table_5():
    def measured(beam, *bleus):
        methods = [Beam.of("de", 3, 3), *(Sample(hbar=hbar) for hbar in (0, 1, 2.5, 4.5, 7))]
        return [Measured.model_construct(method=m, bleu=b) for m, b in zip(methods, (beam, *bleus), strict=False)]

    assert choose_hbar(measured(20.87, 10.71, 11.99, 17.60, 19.47, 20.30)) == 2.5
    assert choose_hbar(measured(34.47, 24.01, 25.22, 31.29, 32.96, 33.81)) == 2.5
    assert choose_hbar(measured(30.11, 19.84, 20.57, 26.44, 28.07, 29.25)) == 2.5
    assert choose_hbar(measured(30, 1, 2)) == float("inf")


def test_consistency_weighs_groups_equally():
    found = consistency([["Ja, gut.", "Ja, gut."], ["aaa", "aaa", "bbb"]])
    assert found == pytest.approx({"identical": (1 + 1 / 3) / 2, "chrf": 100 * (1 + 1 / 3) / 2})


def test_edit_distances_count_words():
    table = diversity([["a big dog.", "a small cat.", "a big dog."], ["x", "x", "x y"]], ["a big cat.", "x"], "en")
    assert table["syn_real"] == pytest.approx((1 + 1 + 1 + 0 + 0 + 1) / 6)
    assert table["syn_syn"] == pytest.approx((2 + 0 + 2 + 0 + 1 + 1) / 6)
    assert diversity([["a"]], ["b"], "en")["syn_syn"] is None


@pytest.mark.parametrize("code", ["de", "zh", "ja"])
def test_a_reference_that_is_counted_once_gives_the_same_bleu(code):
    reference = ["Das Cafe\u0301 ist heute zu.", "", "我们 今天 不 去 学校 。"]
    bleu = against(reference, code, "bleu")
    for lines in (["Das Café ist heute offen.", "x", "我们 今天 不 去 。"], reference, ["", "", ""]):
        assert bleu(lines) == corpus_bleu(lines, reference, code)


def test_chrf_plus_plus_and_ter_are_sacrebleus_and_ter_splits_a_script_without_spaces():
    lines, references = ["the cat sat down", "Dogs bark ."], [["down the cat sat", "dogs bark"], ["a cat sat", "a dog"]]
    found = score(lines, references, "en", ["chrF++", "TER"])
    assert found["chrf++"] == sacrebleu.corpus_chrf(lines, references, word_order=2).score != found["chrf"]
    assert found["ter"] == sacrebleu.corpus_ter(lines, references).score
    assert [score(["我去学校"], [["他去学校"]], code, ["ter"])["ter"] for code in ("zh", "ja")] == [25, 25]
