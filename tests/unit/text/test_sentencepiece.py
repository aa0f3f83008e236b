import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import learn_codec

from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.conventions import Conventions
from semaug.text.lines import normalise
from semaug.text.loading import load_codec
from semaug.text.sentencepieces import SentencePieceCodec, learn_model

sentencepiece = pytest.importorskip("sentencepiece", reason="needs the sentencepiece extra")

LINE = "aa bb cc. Dd ee. ff gg hh ii"


@pytest.fixture(scope="module")
def foreign():
    """As Marian has it: the vocabulary is in another order than the model, and holds more."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([LINE]), model_writer=model, vocab_size=30, hard_vocab_limit=False, minloglevel=2
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [">>de<<", "▁Hund", *sorted(map(processor.id_to_piece, range(3, len(processor))))]
    return SentencePieceCodec("en", model.getvalue(), pieces, prefix=">>de<<")


def test_ids_follow_the_given_vocabulary(foreign):
    assert foreign.decode(foreign.encode(LINE)) == LINE
    assert foreign.decode([SPECIALS + 1, UNK, SPECIALS + 1]) == "Hund Hund"
    assert foreign.encode("aa ☃")[-1] == UNK


def test_the_prefix_begins_every_part_and_no_text_becomes_it(foreign):
    parts = foreign.cut(foreign.encode(LINE), 12)
    assert " ".join(map(foreign.decode, parts)) == LINE
    assert len(parts) > 1
    assert all(part[0] == SPECIALS and len(part) <= 12 for part in parts)
    assert foreign.encode(">>de<< aa").count(SPECIALS) == 1
    assert foreign.cut(foreign.encode(" "), 12) == []


def test_loading_gives_the_kind_that_was_saved(foreign, tmp_path_factory):
    plain = learn_codec("en", [LINE])
    lower = Codec("en", plain.codes, plain.pieces[SPECIALS:], Conventions(lowercase=True))
    codecs = [plain, lower, foreign]
    for codec in codecs:
        codec.save(folder := tmp_path_factory.mktemp("codec"))
        assert [load_codec(folder, "en") == other for other in codecs] == [other is codec for other in codecs]


TRICKY = st.sampled_from(["क्\u200dष", "क्\u200cष", "می\u200cخواهم", "<unk>", "</s>", "<0x41>", "▁", "ﬁ", " ", "ab"])


@settings(max_examples=30)
@given(st.lists(st.lists(TRICKY | st.text(max_size=3), max_size=6).map("".join), max_size=4))
def test_any_training_text_survives_the_round_trip(lines):
    lines = list(map(normalise, lines))
    codec = SentencePieceCodec("hi", *learn_model(Counter(" ".join(lines).split()), 20))
    assert [codec.decode(codec.encode(line)) for line in lines] == lines
