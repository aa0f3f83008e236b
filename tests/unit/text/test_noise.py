import gzip

import pytest
from toys import ROOT

from semaug.text.corpus import Corpus
from semaug.text.dropped import Dropped, write_table
from semaug.text.identification import CLEAR, label, mostly_swapped, tolerance
from semaug.text.noise import CAUSES, Noise

ENGLISH, GERMAN = "We are going to the station tomorrow.", "Wir gehen morgen früh zum Bahnhof."
DEMO = list(Corpus(str(ROOT / "resources/demo/valid"), "en", "de").pairs())


def cause(*sides, languages=("en", "de"), tokenized=False):
    noise = Noise(CAUSES, languages, tokenized=tokenized)
    return noise.in_form(sides) or noise.in_content(sides)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (ENGLISH, GERMAN.encode().decode("latin-1"), "mojibake"),
        (ENGLISH, GERMAN.replace("ü", "\ufffd"), "mojibake"),
        (f"<p>{ENGLISH}</p>", f"<p>{GERMAN}</p>", "markup"),
        (f"<b>{ENGLISH}</b>", f"<b>{GERMAN}</b>", "markup"),
        (ENGLISH, f'{GERMAN} <img src="a.png">', "markup"),
        (ENGLISH, f"{GERMAN}&nbsp;", "markup"),
        (GERMAN, ENGLISH, "swapped"),
        (ENGLISH, "Nous allons à la gare demain matin.", "wrong_language"),
        (ENGLISH, "We gaan morgenochtend naar het station.", "wrong_language"),
        ("It costs 15 euros.", "Es kostet 40 Euro.", "numbers"),
        (ENGLISH, f"{GERMAN} 4711", "numbers"),
        ("Press <b>Save</b> to keep it.", "Drücken Sie <b>Speichern</b>, um es zu behalten.", ""),
        ("Give a <file> to read.", "Geben Sie eine <Größe> an.", ""),
        ("Is a < b & b > c?", "Ist a kleiner als b?", ""),
        ("She has 3 children.", "Sie hat drei Kinder.", ""),
        ("We open at 7:30 pm.", "Wir öffnen um 19.30 Uhr.", ""),
        ("It costs 1,250.50 euros.", "Es kostet 1.250,50 Euro.", ""),
        ("Tom?", "Tom!", ""),
        ("12", "12", ""),
        ("See https://example.org/les-belles-maisons", "Siehe https://example.org/les-belles-maisons", ""),
        ("He lives in SÃO PAULO.", "Er wohnt in SÃO PAULO.", ""),
    ],
)
def test_noise_has_its_cause_and_what_only_resembles_it_has_none(source, target, expected):
    assert cause(source, target) == expected


def test_numbers_may_be_written_in_the_way_of_the_language():
    pairs = [("30,000 people came in 1985.", "1985年来了3万人。"), ("He was born in 1985.", "他是一九八五年出生的。")]
    assert [cause(*pair, languages=("en", "zh")) for pair in pairs] == ["", ""]


def test_the_escapes_of_tokenised_text_are_no_markup():
    pair = "it &apos;s a good day .", "es ist ein guter Tag ."
    assert (cause(*pair, tokenized=True), cause(*pair)) == ("", "markup")


def test_an_unknown_language_or_script_is_not_tested_but_its_partner_is():
    assert [label(code) for code in ("deu", "no", "zh-Hant", "gsw", "hi-Latn", "src")] == [
        "de",
        "no",
        "zh",
        *[None] * 3,
    ]
    assert cause(ENGLISH, "Nous allons à la gare demain matin.", languages=("en", "qaa")) == ""
    assert cause(GERMAN, ENGLISH, languages=("en", "qaa")) == "swapped"


def test_a_language_that_is_often_mistaken_is_allowed_more():
    lines = [target for _, target in DEMO[:100]]
    assert tolerance(lines, "de") == CLEAR < tolerance(lines, "lb")


def test_a_clean_corpus_of_short_lines_loses_almost_nothing():
    assert sum(bool(cause(*pair)) for pair in DEMO) <= 0.005 * len(DEMO)


def test_a_corpus_is_swapped_only_if_nearly_all_of_it_is():
    turned = [pair[::-1] for pair in DEMO[:50]]
    assert [mostly_swapped(pairs, "en", "de") for pairs in (turned, turned + DEMO[:50])] == [True, False]


def test_the_table_has_a_line_for_each_pair_and_no_formula(tmp_path):
    write_table(tmp_path / "t.gz", [Dropped(7, "markup", " =1+1\ta\r\nb", '"=2"')])
    text = gzip.decompress((tmp_path / "t.gz").read_bytes()).decode()
    assert text == 'line\tcause\tsource\ttarget\n7\tmarkup\t\'=1+1 a b\t"""=2"""\n'
