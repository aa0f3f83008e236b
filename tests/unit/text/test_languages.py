import pytest

from semaug.errors import SemaugError
from semaug.text.languages import Match, from_code, from_name, language


@pytest.mark.parametrize(
    "spellings",
    [
        "en eng EN en-US en_us en_XX eng_Latn en-x-simple",
        "de deu ger de-CH-1996",
        "zh zho chi cmn cmn_Hans zh-Hant zh-cmn-Hans",
        "nb no nor nob nb-NO",
        "he iw heb",
        "fa per pes_Arab",
        "fil tl tgl",
        "nij NIJ nij_Latn",
    ],
)
def test_every_spelling_is_one_language_and_is_kept(spellings):
    codes = spellings.split()
    assert {language(code).subtag for code in codes} == {codes[0]}
    assert [str(language(code)) for code in codes] == codes


@pytest.mark.parametrize(
    ("code", "hint"),
    [("cn", "'zh'"), ("jp", "'ja'"), ("cz-CZ", "'cs'"), ("German", "'de'"), ("de-easy", "de-x-easy"), ("", "qaa")],
)
def test_an_unknown_code_is_refused_with_a_hint(code, hint):
    assert from_code(code) is None
    with pytest.raises(SemaugError, match=f"not a language code.*{hint}"):
        language(code)


def test_scripts_follow_from_the_code():
    stated = {
        "zh": "Hans",
        "zh-TW": "Hant",
        "sr": "Cyrl Latn",
        "hbs": "Cyrl Latn",
        "pa-PK": "Arab",
        "qaa": "",
        "src": "",
    }
    assert {code: " ".join(language(code).scripts) for code in stated} == stated
    assert not any(language(code).spaced for code in ["ja", "tha", "km", "lo", "my", "bo", "dz", "yue", "qaa-Thai"])
    assert all(language(code).spaced for code in ["ko", "vi", "zh-Latn", "qaa", "tgt"])


@pytest.mark.parametrize(
    ("code", "best_first", "others"),
    [
        ("zh-Hant", "ZH_hant zho_Hant zh-TW", "zh-Hans zh-CN zh yue"),
        ("zh", "zh zho_Hans zh-CN zh-Hant", "ja"),
        ("no", "no nob nb-NO", "nn nn-NO"),
        ("pt-BR", "pt_br por-BR pt", "pt-PT"),
        ("fa", "fa pes_Arab prs_Arab", "fao_Latn"),
        ("sr-Latn", "sr-latn srp_Latn sr", "sr-Cyrl"),
        ("src", "SRC", "tgt sc source 12"),
    ],
)
def test_tags_match_by_language_script_and_region(code, best_first, others):
    matches = [language(code).match(tag) for tag in best_first.split()]
    assert matches == sorted(set(matches), reverse=True)
    assert all(matches)
    assert {language(code).match(tag) for tag in others.split()} == {Match.NONE}


def test_a_language_is_found_by_its_name():
    assert from_name(" Deutsch", language("ger")).subtag == from_name("GERMAN").subtag == "de"
    assert from_name("Traditional Chinese").scripts == ("Hant",)
    assert from_name("Deutsch") is from_name("Front", language("qaa"), language("src")) is None
