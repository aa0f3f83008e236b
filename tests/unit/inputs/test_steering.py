"""Directions, codes and tags, from files laid out as those of the published models are."""

import json

import pytest

from semaug import SemaugError
from semaug.inputs.cards import read_card
from semaug.inputs.origins import Origin
from semaug.inputs.steering import steer
from semaug.settings.pretrained import Pretrained, Steering

pytestmark = pytest.mark.usefixtures("here")

NLLB = "eng_Latn spa_Latn est_Latn jpn_Jpan jav_Latn pes_Arab prs_Arab fao_Latn kor_Hang zho_Hans zho_Hant arb_Arab"
NLLB += " arz_Arab nob_Latn pbt_Arab"


def coded(family, codes):
    return {"config": {"model_type": family}, "special_tokens_map": {"additional_special_tokens": codes.split()}}


def opus(source, target, tags=""):
    return {
        "config": {"model_type": "marian"},
        "tokenizer_config": {"source_lang": source, "target_lang": target},
        "vocab": {f">>{tag}<<": i for i, tag in enumerate(tags.split())},
    }


MODELS = {
    "nllb": coded("m2m_100", NLLB),
    "m2m100": {"config": {"model_type": "m2m_100"}, "vocab": {}},
    "mbart": coded("mbart", "ar_AR de_DE en_XX zh_CN"),
    "madlad": {
        "config": {"model_type": "t5"},
        "tokenizer": {"model": {"vocab": [[f"<2{code}>", 0] for code in ("de", "zh", "zh_Hant", "fr", "fr_CA")]}},
    },
    "t5": {"config": {"model_type": "t5", "task_specific_params": {"translation_en_to_de": {"prefix": "German: "}}}},
    "fsmt": {"config": {"model_type": "fsmt", "langs": ["en", "ru"]}},
    "en-zh": opus("eng", "zho", "cmn cmn_Hans cmn_Hant yue_Hant"),
    "roa-en": opus("roa", "eng"),
    "en-ROMANCE": opus("en", "ROMANCE", "fr pt pt_BR"),
    "tc-big": opus("opus-mt-tc-big-fi", "en"),
}


@pytest.fixture
def steered(here):
    def steered(name, source, target, **options):
        (here / "model.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
        for stem, content in MODELS[name].items():
            (here / f"{stem}.json").write_text(
                json.dumps(content | {"is_encoder_decoder": True} if stem == "config" else content)
            )
        origin = Origin.resolve(Pretrained(model=str(here), **options))
        origin.checked(source, target)  # planning is what must refuse
        return read_card(name, origin.family, here)

    return steered


@pytest.mark.parametrize(
    ("name", "source", "target", "options", "expected"),
    [
        ("nllb", "es", "ja", {}, ["spa_Latn", "jpn_Jpan"]),
        ("nllb", "fa", "ko", {}, ["pes_Arab", "kor_Hang"]),
        ("nllb", "zh", "zh-TW", {}, ["zho_Hans", "zho_Hant"]),
        ("nllb", "no", "ar", {"target_code": "arz_Arab"}, ["nob_Latn", "arz_Arab"]),
        ("m2m100", "ger", "nb", {}, ["de", "no"]),
        ("mbart", "de-AT", "ar-EG", {}, ["de_DE", "ar_AR"]),
        ("madlad", "en", "deu", {}, ["<2de> "]),
        ("madlad", "en", "zh-TW", {}, ["<2zh_Hant> "]),
        ("madlad", "en", "fr", {}, ["<2fr> "]),
        ("madlad", "en", "fr", {"target_code": "fr_CA"}, ["<2fr_CA> "]),
        ("t5", "eng", "deu_Latn", {}, ["German: "]),
        ("fsmt", "eng", "rus", {}, [""]),
        ("en-zh", "en", "zh", {}, [">>cmn_Hans<<"]),
        ("en-zh", "en", "zh-Hant", {}, [">>cmn_Hant<<"]),
        ("en-zh", "en", "yue", {}, [">>yue_Hant<<"]),
        ("roa-en", "fr", "en", {}, [""]),
        ("en-ROMANCE", "en", "pt-BR", {}, [">>pt_BR<<"]),
    ],
)
def test_codes_and_tags_follow_from_any_spelling_of_the_languages(steered, name, source, target, options, expected):
    card = steered(name, source, target, **options)
    assert list(steer(name, card, Steering(**options), source=source, target=target).options.values()) == expected


@pytest.mark.parametrize(
    ("name", "source", "target", "options", "message"),
    [
        ("en-zh", "zh", "en", {}, "reads eng, but here a model that reads zh is needed"),
        ("en-zh", "en", "ja", {}, "writes zho"),
        ("en-zh", "en", "zh-Hant", {"target_code": "cmn_Hans"}, "has cmn_Hant for zh-Hant"),
        ("roa-en", "fr", "de", {}, "writes eng"),
        ("tc-big", "sv", "en", {}, "reads fi"),
        ("en-ROMANCE", "en", "de", {}, "none of its codes is for de"),
        ("en-ROMANCE", "en", "fr", {"prefix": ">>pt<<"}, "has fr for fr"),
        ("fsmt", "ru", "en", {}, "reads en"),
        ("t5", "de", "en", {"prefix": "German:"}, "translates en to de after"),
        ("madlad", "de", "fr", {"prefix": "<2de> "}, "has fr for fr, but its tag is given as de"),
        ("madlad", "en", "de", {"prefix": "<2ger> "}, "Did you mean de"),
        ("nllb", "es", "en", {"source_code": "est_Latn"}, "has spa_Latn for es"),
        ("nllb", "es", "en", {"source_code": "eng_Latn", "target_code": "spa_Latn"}, "source_code is given as eng"),
        ("nllb", "ja", "en", {"source_code": "ja"}, r"Did you mean jpn_Jpan\?"),
        ("nllb", "ps", "en", {}, r"Did you mean pbt_Arab\?"),
        ("m2m100", "en", "de", {"target_code": "da"}, "has de for de"),
        ("mbart", "en", "zh-Hant", {}, "none of its codes is for zh-Hant"),
    ],
)
def test_planning_refuses_a_model_that_would_go_another_way(steered, name, source, target, options, message):
    with pytest.raises(SemaugError, match=message):
        steered(name, source, target, **options)


def test_a_code_may_stand_in_for_a_language_that_the_model_lacks(steered, caplog):
    steered("nllb", "en", "bzd", target_code="spa_Latn")
    assert "no code for bzd, so spa_Latn stands in" in caplog.text
