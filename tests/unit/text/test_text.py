import gzip
import io
import tempfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesPunctNormalizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe
from toys import ROOT, learn_codec, write_corpus, write_lines

from semaug import SemaugError
from semaug.text.cleaning import Cleaner, Screen, hash_pairs
from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.conventions import Conventions
from semaug.text.corpus import Corpus
from semaug.text.lines import MAX_LINE_BYTES, blocks, normalise, read_lines
from semaug.text.loading import load_codec
from semaug.text.parallel import parallel_map
from semaug.text.rules import OWN_PUNCTUATION, OWN_WORDS
from semaug.text.subwords import HEADER, Subwords, learn_codes
from semaug.text.tokenizers import JOIN, MARKS, Jieba, tokenizer

AWKWARD = [
    "he typed @@ twice, then Fahr@@ and @-@",
    "the words <unk> and </s> and </w> and DOTMULTI...",
    'Tom & Ann say "hi" &amp; [go] | on',
    "l'eau d'ici, the dogs' bowls, Sag’s mir: „Ja“ – 3,5 %",
    "我用 GPU 训练模型，New York 很大。",
    "क्\u200dष and 👩\u200d💻",
]


def pairs(prefix):
    return list(Corpus(str(prefix), "en", "de").pairs())


def test_only_lf_ends_a_line(tmp_path):
    (tmp_path / "a").write_bytes("\ufeffone\rtwo\r\nthree\u2028four\nfive\x85six".encode())
    assert [normalise(line) for line in read_lines(tmp_path / "a")] == ["one two", "three four", "five six"]


def test_decomposed_accents_are_the_same_text():
    assert normalise("fu\u0308nf") == "fünf"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", b"fine\nf\xfcnf\n", r"a, line 2: byte 0xfc is not UTF-8"),
        ("a", "text".encode("utf-16"), r"a, line 1: .* not UTF-8"),
        ("a", b"ok\n" + b"x" * (MAX_LINE_BYTES + 1), r"a, line 2: longer than"),
        ("a.gz", gzip.compress(b"text\n" * 1000)[:-12], r"a.gz, line \d+: the file is damaged"),
    ],
    ids=["latin-1", "utf-16", "endless", "truncated"],
)
def test_unreadable_text_is_refused_with_file_and_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SemaugError, match=message):
        list(read_lines(tmp_path / name))


@pytest.mark.parametrize(("left", "right"), [(5, 4), (2, 7)])
def test_sides_of_unequal_length_are_refused_with_both_counts(tmp_path, left, right):
    write_lines(tmp_path / "c.en", "a" * left)
    write_lines(tmp_path / "c.de", "b" * right)
    with pytest.raises(SemaugError, match=rf"c.en has {left} lines but .*c.de has {right}"):
        pairs(tmp_path / "c")


def test_a_prefix_finds_compressed_sides_but_not_two_candidates(tmp_path):
    write_lines(tmp_path / "c.en", ["a"])
    (tmp_path / "c.de.gz").write_bytes(gzip.compress(b"b\n"))
    assert pairs(tmp_path / "c") == [("a", "b")]
    write_lines(tmp_path / "c.de", ["other"])
    with pytest.raises(SemaugError, match="both exist"):
        pairs(tmp_path / "c")


def test_one_side_given_as_the_corpus_is_refused(tmp_path):
    write_corpus(tmp_path / "c", [("a", "b")])
    with pytest.raises(SemaugError, match=r"c.en, line 1: .*prefix"):
        pairs(tmp_path / "c.en")


@pytest.mark.parametrize("language", ["en", "de", "fr", "cs", "zh"])
def test_awkward_text_survives_the_round_trip_and_is_never_a_control_token(language, tmp_path):
    learn_codec(language, AWKWARD).save(tmp_path)
    codec = load_codec(tmp_path, language)
    for line in AWKWARD:
        assert min(codec.encode(line)) >= SPECIALS
        assert codec.decode(codec.encode(line)) == line


@given(st.sampled_from(["en", "fr", "zh"]), st.lists(st.text() | st.text("ab A1.,'\"-@ 我用\x01\x02"), max_size=4))
def test_any_training_text_survives_the_round_trip(language, lines):
    codec = learn_codec(language, lines)
    assert [codec.decode(codec.encode(line)) for line in lines] == [normalise(line) for line in lines]


@given(st.sampled_from(["en", "zh"]), st.lists(st.integers(0, 60)))
def test_no_mark_reaches_the_output_whatever_the_model_writes(language, ids):
    codec = learn_codec(language, AWKWARD)
    text = codec.decode(ids)
    assert text == " ".join(text.split())
    assert not set(text) & set(MARKS)


MOSES = {language: MosesTokenizer(language) for language in ("en", "de", "fr")}
CHUNKS = st.lists(st.sampled_from([*"aZé5.,'\"-(  ", "Mr", "No", "z.B", "..", ". "]), max_size=14).map("".join)


@pytest.mark.parametrize("language", MOSES)
@given(lines=st.lists(CHUNKS, min_size=10, max_size=10))
def test_words_are_those_of_sacremoses(language, lines):
    for line in map(normalise, lines):
        ours = [word.strip(MARKS) for word in tokenizer(language).split(line)]
        assert ours == MOSES[language].tokenize(line, escape=False)


def test_chinese_has_no_blank_words_and_keeps_its_spaces():
    words = tokenizer("zh").split(normalise("我用 GPU  训练\u3000模型在New York"))
    assert [word.strip(MARKS) for word in words] == ["我用", "GPU", "训练", "模型", "在", "New", "York"]
    assert tokenizer("zh").join(words) == "我用 GPU 训练 模型在New York"


def test_jieba_shares_no_cache_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert Jieba().split("我喜欢猫") == ["我", "喜欢", "猫"]
    assert not list(tmp_path.iterdir())


def test_codes_and_pieces_are_those_of_subword_nmt():
    lines = [tokenizer("de").split(line) for line in read_lines(ROOT / "resources/demo/valid.de")]
    bare = [" ".join(word.strip(MARKS) for word in line) for line in lines]
    stock = io.StringIO()
    learn_bpe(bare, stock, 600)
    codes = learn_codes(Counter(word for line in lines for word in line), 600)
    assert codes == stock.getvalue()
    ours = [piece.strip(MARKS) for line in lines for word in line for piece in Subwords(codes).split(word)]
    assert ours == BPE(stock).segment(" ".join(bare)).replace("@@", "").split()


@given(st.dictionaries(st.text("abc", min_size=2, max_size=9), st.integers(1, 6), min_size=1))
def test_ties_and_overlaps_are_merged_as_subword_nmt_does(counts):
    stock = io.StringIO()
    learn_bpe([f"{word} {count}" for word, count in counts.items()], stock, 40, is_dict=True)
    assert learn_codes(counts, 40) == stock.getvalue()


def test_unseen_words_fall_back_to_smaller_pieces_and_only_unseen_letters_are_unknown():
    codec = learn_codec("en", ["abcd abcd abcd", "x ax bx cx"])
    assert codec.decode(codec.encode("abcx")) == "abcx"
    assert codec.encode("x ☃")[-1] == UNK


def test_a_long_line_is_cut_between_sentences_and_loses_nothing():
    line = "aa bb cc. Dd ee. " + "Ff " * 20
    codec = learn_codec("en", [line, line])
    parts = codec.cut(codec.encode(line), 5)
    assert [codec.decode(part) for part in parts[:2]] == ["aa bb cc.", "Dd ee."]
    assert max(map(len, parts)) <= 5
    assert [i for part in parts for i in part] == codec.encode(line)
    assert not any(codec.pieces[part[-1]].endswith(JOIN) for part in parts)


@pytest.mark.parametrize("block", [1, 3, 100])
def test_cleaning_counts_each_cause(block):
    corpus = [
        ("A dog.", "Ein Hund."),
        (" ", "Leer."),
        ("word " * 30, "Wort " * 30),
        ("x" * 5000, "y"),
        ("No", "a b c d e f g h i j"),
        ("A  dog. ", "Ein Hund."),
        ("A dog.", "Ein Köter."),
        ("Held out .", "Anders."),
        ("Other.", "Geheim."),
    ]
    cleaner, screen = Cleaner(hash_pairs([("Held out.", "Geheim.")])), Screen("en", "de", 20, 2.5)
    kept = [part[i] for part in blocks(corpus, block) for i in cleaner.keep(screen(part))]
    assert kept == [corpus[0], corpus[6]]
    assert cleaner.dropped == {"empty": 1, "overlong": 2, "lopsided": 1, "duplicate": 1, "overlap": 2}


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef"))), st.integers(1, 7))
def test_the_first_of_each_pair_is_kept(corpus, block):
    cleaner, screen = Cleaner(hash_pairs([])), Screen("en", "de", 20, 2.5)
    kept = [part[i] for part in blocks(corpus, block) for i in cleaner.keep(screen(part))]
    assert kept == list(dict.fromkeys(corpus))


def test_parallel_map_keeps_the_order():
    assert list(parallel_map(abs, range(0, -50, -1), workers=2)) == list(range(50))


def words(codec, line):
    return [word.strip(MARKS) for word in codec.conventions.words(line, codec.rules)]


@pytest.mark.parametrize(
    ("code", "lowercase", "line", "now", "before"),
    [
        ("eng", False, "It's ours", "It 's ours", "It ' s ours"),
        ("fra_Latn", False, "l'eau", "l' eau", "l ' eau"),
        ("ger", False, "am 3. Mai", "am 3. Mai", "am 3 . Mai"),
        ("khm", False, "ខ្ញុំ", "ខ្ញុំ", "ខ ្ ញុំ"),
        ("tr", True, "ILIK İZMİR", "ılık izmir", "ilik i ̇ zmi ̇ r"),
        ("azj", True, "QIZ", "qız", "qiz"),
    ],
)
def test_a_codec_keeps_the_rules_by_which_it_was_learnt(tmp_path, code, lowercase, line, now, before):
    new = Codec(code, HEADER, ["a"], Conventions(lowercase=lowercase))
    new.save(tmp_path)
    assert load_codec(tmp_path, code) == new
    assert words(load_codec(tmp_path, code), line) == now.split()

    (tmp_path / f"conventions.{code}.json").write_text(f'{{"lowercase": {str(lowercase).lower()}}}')  # as in 0.2.0
    old = load_codec(tmp_path, code)
    old.save(tmp_path)  # as training that starts from it does
    assert load_codec(tmp_path, code) == old != new
    assert words(old, line) == before.split()


@pytest.mark.parametrize("code", ["en-GB", "tr", "nob", "cmn", "ja", "nij", "src", "cn"])
def test_rules_that_change_nothing_are_not_saved(tmp_path, code):
    Codec(code, HEADER, ["a"]).save(tmp_path)
    assert not list(tmp_path.glob("conventions.*"))


def test_the_languages_with_rules_of_their_own_are_those_of_sacremoses():
    with_prefixes = set(NonbreakingPrefixes().available_langs.values())
    assert OWN_WORDS - with_prefixes == {"ja", "ko", "phrases"}
    assert with_prefixes <= OWN_WORDS
    generic = MosesPunctNormalizer("und").substitutions
    assert {code for code in OWN_WORDS if MosesPunctNormalizer(code).substitutions != generic} == OWN_PUNCTUATION


ONE_SENTENCE = {
    "en": "I want to learn to read and write at this school.",
    "jpn": "私はこの学校で読み書きを習いたいと思っています。",
    "zh-Hant": "我想在這所學校學習讀書和寫字。",
    "th": "ฉันอยากเรียนอ่านและเขียนหนังสือที่โรงเรียนแห่งนี้",
    "lo": "ຂ້ອຍຢາກຮຽນອ່ານແລະຂຽນຢູ່ໂຮງຮຽນແຫ່ງນີ້",
    "km": "ខ្ញុំចង់រៀនអាននិងសរសេរនៅសាលារៀននេះ។",
    "my": "ကျွန်တော်ဒီကျောင်းမှာစာဖတ်စာရေးသင်ချင်ပါတယ်။",
    "bo": "ང་སློབ་གྲྭ་འདིར་ཡི་གེ་འབྲི་ཀློག་སྦྱོང་འདོད་ཡོད།",
}


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize("target", ONE_SENTENCE)
def test_lengths_are_compared_alike_with_and_without_spaces(target, tokenized):
    for source, line in ONE_SENTENCE.items():
        screen = Screen(source, target, 250, 2.5, conventions=Conventions(tokenized=tokenized))
        sound, long = screen([(line, ONE_SENTENCE[target]), (line, " ".join([ONE_SENTENCE[target]] * 6))]).lines
        assert (source, sound[:1], long) == (source, b"\t", b"lopsided\n")
