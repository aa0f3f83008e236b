"""The exported tokenizer file against the codec that it stands for."""

from collections import Counter

import pytest
from toys import ROOT

from semaug.pretrained import rewrites
from semaug.pretrained.tokenizer_file import Inexpressible, build
from semaug.text.codec import SPECIALS, Codec, count_pieces, vocabulary
from semaug.text.conventions import RAW, Conventions
from semaug.text.sentencepieces import SentencePieceCodec, learn_model
from semaug.text.subwords import learn_codes

TRICKY = [
    "Mr. Smith paid $1,250.50, didn't he? No. 5, e.g. the U.S. one... or not.",
    "'Tis the dogs' food, in the 1990's; she said 'go.'",
    "L'homme n'est pas là, c'est « vrai » (z. B. am 3. Mai).",
    '„Ja,“ sagte er – "nein", "so." Ende ( 5 % ) !',
    "  Cafe\u0301\tIŞIK\u00a0İyi ΟΔΟΣ aaaaa \x01 <s> ",
    "",
]
DEMO = [
    line for side in ("en", "de") for line in (ROOT / f"resources/demo/valid.{side}").read_text().splitlines()[:300]
]
TRAIN, HELD_OUT = DEMO[::2] + TRICKY, DEMO[1::2]


def learn(language, conventions=RAW, method="bpe"):
    if method == "sentencepiece":
        words = Counter(word for line in TRAIN for word in conventions.apply(line, language).split())
        return SentencePieceCodec(language, *learn_model(words, 300), conventions)
    words = Counter(word for line in TRAIN for word in conventions.words(line, language))
    codes = learn_codes(words, 500)
    return Codec(language, codes, vocabulary(count_pieces(words, codes)), conventions)


@pytest.mark.parametrize(
    ("language", "conventions", "method"),
    [
        *((language, RAW, "bpe") for language in ("en", "de", "fr")),
        *((language, Conventions(False, True, True), "bpe") for language in ("en", "de", "tr")),
        ("en", Conventions(tokenized=True), "bpe"),
        ("zh", RAW, "sentencepiece"),
        ("de", Conventions(lowercase=True), "sentencepiece"),
    ],
)
def test_it_gives_the_ids_and_the_text_of_the_codec(language, conventions, method):
    codec = learn(language, conventions, method)
    tokenizer = build(codec, codec)
    for line in TRICKY + HELD_OUT:
        ids = codec.encode(line)
        assert tokenizer.encode(line).ids == ids, line
        assert tokenizer.decode([i for i in ids if i >= SPECIALS]) == codec.decode(ids)


def test_it_writes_chinese_that_jieba_has_split():
    target = Codec("zh", "", ["我", "喜\x01", "欢", "\x02Tom"])
    assert build(learn("en"), target).decoder.decode(target.pieces[SPECIALS:]) == "我喜欢 Tom"


def test_a_file_that_would_split_otherwise_is_refused(monkeypatch):
    monkeypatch.setattr(rewrites, "_undoing", lambda *_: [])
    codec = learn("en")
    with pytest.raises(Inexpressible, match="sample lines otherwise"):
        build(codec, codec)
