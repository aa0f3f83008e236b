"""Real text through stand-ins for a model, which copy their source but for what they are made to get wrong."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import learn_codec, network

from semaug.decoding.handling import Handling
from semaug.decoding.hypotheses import Hypotheses, mishaps
from semaug.decoding.translator import Translator
from semaug.models.folder import Model, Seen
from semaug.text.casing import unusual
from semaug.text.codec import EOS, PAD
from semaug.text.placeholders import Placeholders, mark
from semaug.text.reading import is_plain
from semaug.text.sentences import divided
from semaug.text.spans import masked, numbers

CORPUS = [
    'I can\'t swim, and Tom said "no" to the dog (at 10, 1.249,99 or 1,249.99).',
    "Where is the station? The dog is well-known!",
    "We like it, and we have 0 1 2 3 4 5 6 7 8 9 23 books;",
    "I like your fine dog - the street is big... Mr. Tom is at home.",
] * 10
CODEC = learn_codec("en", CORPUS, 200)
SEEN = Seen(40, Counter("".join(CORPUS)))


class Copier:
    def __init__(self, placeholders=8, change=str, seen=SEEN, codec=CODEC):
        model = Model(SimpleNamespace(placeholders=placeholders), codec, codec, 63, seen)
        self.handling, self.change, self.codec, self.read = Handling(model), change, Placeholders(codec), []

    def __call__(self, *lines):
        written = self.handling.write(lines, np.arange(len(lines)), 1, self.generate)
        self.tally = written.tally + mishaps(written.facts)
        return [text for [text] in written.texts]

    def generate(self, parts, *_):
        self.read += (texts := [self.codec.decode(part) for each in parts for part in each])
        rows = [torch.tensor([*self.codec.encode(self.change(text)), EOS]) for text in texts] or [torch.zeros(0)]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, True, PAD)[: len(texts), None]
        return Hypotheses.of(tokens, torch.zeros(len(texts), 1)).joined(np.array(list(map(len, parts))))


@pytest.mark.parametrize(
    ("line", "read"),
    [
        (
            "I like Tom. Mr. Tom is at home! Where is the dog?",
            ["I like Tom.", "Mr. Tom is at home!", "Where is the dog?"],
        ),
        ('"I like Tom. We have books."', ["I like Tom.", "We have books."]),
        (
            'Tom said "I like it. We have books.", and we swim.',
            ["Tom said", "I like it.", "We have books.", "and we swim."],
        ),
        ("-I like Tom. - We like it.\\nThe dog", ["I like Tom.", "We like it.", "The dog"]),
        ("<h1>The dog</h1><p>I like Tom.<br>The street</p>", ["The dog", "I like Tom.", "The street"]),
        ("- <i>I like Tom.</i> 👍 The dog is big. 🐶", ["I like Tom.", "The dog is big."]),
        ("WHERE IS TOM? I CAN'T SWIM.", ["Where is Tom?", "I can't swim."]),
    ],
)
def test_a_model_reads_one_plain_sentence_at_a_time_and_the_line_is_put_together_again(line, read):
    model = Copier()
    assert model(line) == [line]
    assert [text.capitalize() for text in model.read] == [text.capitalize() for text in read]
    assert not any(map(str.isupper, model.read))


@pytest.mark.parametrize("seen", [SEEN, Seen()], ids=["recorded", "estimated"])
@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("I can’t swim.", "I can't swim."),
        ("I can&#39;t swim.", "I can't swim."),
        ("I can´t swim\u200b.", "I can't swim."),
        ("Tom said „no“ to the well‑known d\u00adog…", 'Tom said "no" to the well-known dog...'),
        ("Ｔｏｍ\u00a0is ﬁne—we\u200d have books！", "Tom is fine - we have books!"),
        ("Where Is The Station?", "Where is the station?"),
        ("I LIKE your dog", "I like your dog"),
    ],
)
def test_typography_and_case_are_folded_to_what_training_saw(line, read, seen):
    assert Copier(seen=seen)(line) == [read]


@pytest.mark.parametrize(
    "line", ["I like Tom and Mark.", "Guten Morgen!", "The US and the UK.", "I like _your dog_ and *it*."]
)
def test_names_and_emphasis_are_left_as_they_are(line):
    assert not unusual(line)
    assert all(span.text in "_*" for span in masked(line)[1])


def test_a_german_ordinal_ends_no_sentence():
    pieces = divided(masked("Das ist mein 20. Geburtstag. Er ist 12. Gut.")[0], "de")
    assert sum(translated for _, translated in pieces) == 3


def test_straight_quotes_become_the_pair_that_training_saw():
    corpus = ["Er sagt „ja“ und geht’s."] * 20
    model = Copier(seen=Seen(40, Counter("".join(corpus))), codec=learn_codec("de", corpus))
    assert model('Er sagt "ja" und geht\'s.', "Er sagt “ja” und geht’s.") == corpus[:2]


def test_a_joiner_that_carries_meaning_stays():
    corpus = ["من می\u200cروم"] * 3
    model = Copier(seen=Seen(40, Counter("".join(corpus))), codec=learn_codec("fa", corpus))
    assert (model(corpus[0]), model.read) == (corpus[:1], corpus[:1])


def test_chinese_and_hindi_are_split_and_joined_by_their_own_rules():
    for language, line in (("zh", "我累了。他在家！"), ("hi", "मैं थका हूँ। टॉम घर पर है।")):
        model = Copier(seen=Seen(), codec=learn_codec(language, [line]))
        assert (model(line), len(model.read)) == ([line], 2)


SPANS = [
    *("https://example.org/a_(b)?c=1#d", "www.example.org", "me.too+x@example.co.uk", "notes.txt", "/usr/bin/env"),
    *(
        "{name}",
        "{{ user.id }}",
        "${HOME}",
        "%d",
        "%(count)s",
        "%1$s",
        "&nbsp;",
        "@tom",
        "#dogs",
        "max_length",
        "`a b`",
    ),
    *(
        "👨\u200d👩\u200d👧",
        "🇩🇪",
        "👍🏽",
        '<img src="a b.png" hidden/>',
        "東京",
        "Привет мир",
        "€20",
        "Müller",
        "\ufdd0",
        mark(1),
    ),
    *("%1", "%2$S", "{ NUMBER($n) }", "src/main/app.py", "--force", "josé@example.org", "<code>rm -rf</code>"),
    *("1987", "1,249.99", "10 000", "3.5", "B52"),
]


def careless(text):
    return " ".join(word for word in text.split() if word.strip(",.").isalpha())


@pytest.mark.parametrize("placeholders", [0, 8])
@pytest.mark.parametrize("change", [str, careless], ids=["faithful", "careless"])
def test_every_kind_of_span_comes_through_once_and_in_its_place(placeholders, change):
    lines = [f"I like {span} and the dog." for span in SPANS]
    model = Copier(placeholders, change)
    assert model(*lines) == lines
    assert model.tally["spans"] == len(SPANS)
    if placeholders:
        assert model.tally["guessed"] == (change is careless) * len(SPANS)


@pytest.mark.parametrize("placeholders", [0, 8])
def test_markup_keeps_its_spacing_and_its_order(placeholders):
    lines = ["I like <b>your dog</b>, Tom.", "We **like** [the dog](http://a.org).", "I like ({name}) and {a}'s dog."]
    assert Copier(placeholders)(*lines[: 2 + bool(placeholders)]) == lines[: 2 + bool(placeholders)]
    swapped = Copier(change=lambda text: text.translate({ord(mark(0)): mark(1), ord(mark(1)): mark(0)}))
    assert swapped(lines[0], "I like %s and %d.") == [lines[0], "I like %d and %s."]


def test_a_number_may_be_localised_but_not_changed():
    localising = Copier(change=lambda text: text.replace("1,249.99", "1.249,99"))
    assert (localising("We have 1,249.99 books."), len(localising.read)) == (["We have 1.249,99 books."], 1)
    for placeholders in (0, 8):
        garbling = Copier(placeholders, lambda text: text.replace("1987", "1999"))
        assert (garbling("We have 1987 books."), garbling.tally["guessed"]) == (["We have 1987 books."], 0)
    spelling = Copier(0, lambda text: text.replace("3", "the"))
    assert (spelling("We have 3 books."), spelling.tally["lost"]) == (["We have the books."], 1)
    assert numbers("١٩٨٧ and 30,000") == numbers("30 000, 1987") != numbers("3万 1987")
    assert numbers("1.5 million", myriads=True) == numbers("150万", myriads=True)


def test_a_placeholder_that_is_repeated_or_made_up_is_dropped():
    assert Copier(change=lambda text: text.replace("dog", f"dog {mark(0)} {mark(5)}"))("I like %s and the dog.") == [
        "I like %s and the dog."
    ]


def test_a_line_without_words_is_copied_and_the_model_is_not_asked():
    lines = ["---", " 1\t2 ", "👍", "https://example.org", "{a}: <b>%d</b>!", "Привет, мир.", "\u200b", ""]
    assert ((model := Copier())(*lines), model.read, model.tally) == (lines, [], {"copied": 7})


def test_no_part_is_longer_than_training_saw_and_it_is_counted():
    model, line = Copier(seen=SEEN._replace(longest=10)), ", ".join(["we like the big dog"] * 9) + "."
    assert model(line) == [line]
    assert max(len(CODEC.encode(text)) for text in model.read) <= 10
    assert all(text[-1] in ",." for text in model.read)
    assert model.tally["cut"] == 1


def test_what_moses_has_escaped_is_a_word_of_tokenised_text():
    assert [len(masked("can &apos;t", tokenized)[1]) for tokenized in (False, True)] == [1, 0]


PIECES = st.sampled_from([*SPANS, *"  ..,!?\"'(<>{%", "I like", "the dog", "TOM", "<p>", "</b>", "\u200b"]) | st.text(
    max_size=2
)


@given(st.lists(PIECES, max_size=12).map("".join), st.sampled_from([0, 2]))
def test_any_line_keeps_its_spans_and_leaks_no_mask(line, placeholders):
    model = Copier(placeholders, careless)
    [translation] = model(line)
    sentences = [piece for piece in model.handling.reader.read(line) if not isinstance(piece, str)]
    assert all(span.text in translation or span.text.isdecimal() for one in sentences for span in one.spans)
    assert {one for one in translation if one >= "\U000f0000" or "\ufdd0" <= one <= "\ufdef"} <= set(line)
    if is_plain(line, model.handling.reader.typography.folded) and set(line) <= set(SEEN.characters):
        assert [one.ids for one in sentences] == [CODEC.encode(line)] or CODEC.unknown in CODEC.encode(line)


def test_a_real_network_writes_placeholders_only_when_it_is_given_some_and_its_caps_are_counted(caplog):
    model = network(types=len(CODEC) + 8).requires_grad_(False)
    model.architecture = model.architecture.model_copy(update={"placeholders": 8})
    model.target_embedding[len(CODEC)] *= 9
    model.decoder_norm.bias += 50 * (model.target_embedding[len(CODEC)] - model.target_embedding[EOS])
    translator = Translator(Model(model, CODEC, CODEC, 63, SEEN))
    with caplog.at_level("WARNING", "semaug"):
        plain, marked = translator.translate(["I like Tom.", "I like %s."], beam=1)
    assert max(plain) < "\U000f0000"
    assert marked.count("%s") == 1
    assert translator.tally == {"capped": 2, "spans": 1}
    assert "length limit: 2" in caplog.text
