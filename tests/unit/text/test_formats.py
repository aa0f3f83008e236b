import bz2
import csv
import gzip
import io
import json
import lzma
import tempfile
import time
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner
from xopen import xopen

from semaug import SemaugError
from semaug.cli.main import app
from semaug.text.corpus import Corpus, Monolingual
from semaug.text.lines import MAX_LINE_BYTES, decode_lines, normalise

pytestmark = pytest.mark.usefixtures("here")

PAIRS = [("Hello, Tom.", "Hallo, Tom."), ('He said "no"; I left.', "Er sagte „nein“."), ("=1+1 <b> & co", "2")]
CLEAN = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def write(files):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def segments(name, content=None, source="en", target="de", **options):
    write({} if content is None else {name: content})
    return list(Corpus(name, source, target, **options).segments())


def pairs(*arguments, **options):
    return [(source, reference) for source, [reference] in segments(*arguments, **options)]


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(records):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(records)), content)
    return content.getvalue()


def side(index):
    return "".join(f"{pair[index]}\n" for pair in PAIRS)


def tmx(units, head=""):
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items()) + "</tu>"
        for unit in units
    )
    return f'{head}<tmx version="1.4"><header/><body>{body}</body></tmx>'


def mteval(texts, system="ref", document="d"):
    lines = "".join(f'<seg id="{i}"> {text} </seg>\n' for i, text in enumerate(texts, 1))
    return f'<doc sysid="{system}" docid="{document}">\n<title>A talk</title>\n{lines}</doc>\n'


FORMS = {
    "plain.tsv": CLEAN,
    "windows.txt": "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
    "packed.tsv.bz2": bz2.compress(CLEAN.encode()),
    "tabs.csv": CLEAN,
    "credit.tsv": CLEAN.replace("\n", "\tCC-BY 2.0 (France)\n"),
    "tatoeba.tsv": "".join(f"{i}\t{source}\t{i + 7}\t{target}\n" for i, (source, target) in enumerate(PAIRS)),
    "scored.tsv": "".join(f"1.0{i}\tnews\t{source}\t{target}\n" for i, (source, target) in enumerate(PAIRS)),
    "title.tsv": f"My corpus\nExported:\ttoday\n\nen\tde\n{CLEAN}en\tde\n",
    "untitled.csv": sheet([("My corpus", ""), ("", ""), *PAIRS]),
    "misnamed.txt": sheet([("en", "de"), *PAIRS], delimiter=";"),
    "spreadsheet.tsv": sheet(PAIRS, delimiter="\t"),
    "all-quoted.tsv": sheet([("en", "de"), *PAIRS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "keys.tsv": "".join(f"{key}\t{s}\t{t}\n" for key, (s, t) in zip(("a.b", "a_c", "a.d"), PAIRS, strict=True)),
    "commas.csv": sheet(PAIRS),
    "semicolons.CSV": sheet([*PAIRS[:2], (), ("", ""), PAIRS[2]], delimiter=";"),
    "excel.csv": "sep=;\r\n" + sheet([("Corpus, 2024", ""), ("English", "German"), *PAIRS], delimiter=";"),
    "pandas.csv.gz": gzip.compress(sheet([("", "de", "en"), *((i, t, s) for i, (s, t) in enumerate(PAIRS))]).encode()),
    "hub.jsonl": "".join(json.dumps({"id": 1, "translation": {"de": t, "fr": "x", "en": s}}) + "\n" for s, t in PAIRS),
    "flat.jsonl": "".join(json.dumps({"source": s, "target": t}) + "\n\n" for s, t in PAIRS),
    "array.json": "\ufeff" + json.dumps([{"en": s, "de": t} for s, t in PAIRS], indent=1),
    "array.json.gz": gzip.compress(json.dumps([{"translation": {"de": t, "en": s}} for s, t in PAIRS]).encode()),
    "hub.parquet": parquet({"id": "7", "translation": {"de": t, "en": s}} for s, t in PAIRS),
    "flat.parquet": parquet({"German": t, "English": s, "score": 0.5} for s, t in PAIRS),
    "cards.csv": sheet([("Front", "Back"), *PAIRS]),
    "memory.tmx": tmx({"EN-us": escape(s), "fr": "x", "de_DE": escape(t)} for s, t in PAIRS),
    "trados.tmx": tmx({"en": escape(s), "de": escape(t)} for s, t in PAIRS).encode("utf-16"),
    "opus.zip": zipped({"README": "", "X.de-en.de": side(1), "X.de-en.en": side(0), "X.de-en.xml": "<a/>"}),
    "anki.zip": zipped({"_about.txt": "", "deu.txt": CLEAN, "__MACOSX/._deu.txt": ""}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(name):
    assert pairs(name, FORMS[name]) == PAIRS


def test_sides_may_be_compressed_each_its_own_way():
    write({"c.en.xz": lzma.compress(side(0).encode())})
    with xopen("c.de.zst", "w", encoding="utf-8", threads=0) as file:
        file.write(side(1))
    assert pairs("c") == PAIRS


@pytest.mark.parametrize(
    "header",
    [
        "DE\tEN",
        "German\tEnglish",
        "Deutsch\tEnglisch",
        "deu_Latn\teng_Latn",
        "de-AT\ten_GB",
        "text_de\tEnglish sentence",
        "Source (de)\tTarget (en)",
        "Translation\tEnglish (US)",
        "German\tTranslation",
        " target \tsource_text",
        "tgt_de\tsrc_en",
        "German words/sentences\tEnglish phrase",
        "German:\tEnglish:",
        "TARGETSTRING\tSOURCETEXT",
        "Translation\tEnglish\tSource",
        "# de\ten",
    ],
)
def test_a_header_gives_the_order(header):
    assert pairs("c.tsv", f"{header}\nHund\tdog\n") == [("dog", "Hund")]


@pytest.mark.parametrize("row", [("English", "Englisch"), ("Source", "Quelle"), ("Text", "Text"), ("in", "in")])
def test_a_pair_about_languages_is_no_header(row):
    assert pairs("c.tsv", "\t".join(row) + "\n" + CLEAN) == [row, *PAIRS]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Hi."', '"Hallo."'), ("", ""), ('"No', 'Nein"')],
        [('"Hi, Tom."', '"Hallo, Tom."'), ("Yes", "Ja")],
        [("a", '"b'), ('c"', "d")],
        [('"a ""b"""', "c"), *[('say "x"', "y")] * 10],
        [("a", "b"), ('"Hi', 'Hallo"')],
    ],
)
def test_quotes_in_a_tsv_are_text_unless_all_of_them_are_quoting(rows):
    assert pairs("c.tsv", "".join("\t".join(row) + "\t\n" for row in rows)) == rows


def test_excel_quotes_the_cells_of_a_tsv_that_have_a_comma_or_a_line_break():
    assert pairs("c.tsv", '"a, b"\tc\n' * 5) == [("a, b", "c")] * 5
    assert pairs("c.tsv", 'a\t"b\nc"\n') == [("a", "b c")]


def test_a_cell_over_two_lines_may_stand_between_other_columns():
    assert pairs("c.tsv", 'en\tde\tscore\na\t"b\nc"\t0.5\n') == [("a", "b c")]


def test_bare_scores_do_not_hide_that_the_text_of_a_tsv_is_quoted():
    assert pairs("c.tsv", '"en"\t"de"\t"score"\n"a"\t"b"\t0.5\n') == [("a", "b")]
    assert pairs("c.tsv", '"a, b"\tc\t0,5\n' * 5) == [("a, b", "c")] * 5


def test_a_label_of_several_words_is_no_sentence():
    assert pairs("c.tsv", "".join(f"TED talk\t{line}\n" for line in CLEAN.splitlines()) * 7) == PAIRS * 7


@pytest.mark.parametrize(
    ("language", "header"), [("id", "id,English,Indonesian"), ("id", "text_id,src,target"), ("no", "No,en,Norwegian")]
)
def test_serial_numbers_are_neither_indonesian_nor_norwegian(language, header):
    assert pairs("c.csv", f"{header}\n1,a,b\n", target=language) == [("a", "b")]
    assert pairs("c.csv", f"{language},en\nb,a\n", target=language) == [("a", "b")]


def test_an_endless_row_is_refused_quickly():
    began = time.process_time()
    with pytest.raises(SemaugError, match="line 1: more than 500 columns"):
        segments("c.csv", "a," * 400_000)
    assert time.process_time() - began < 2


def test_commas_in_sentences_do_not_hide_the_semicolons_between_them():
    assert pairs("c.csv", "Hi, Tom;Hallo, Tom\n" * 3) == [("Hi, Tom", "Hallo, Tom")] * 3


@pytest.mark.parametrize(
    ("columns", "header"), [((3, 1), ""), ((3, 1), "de,fr,en\n"), (("Front", "back"), "Back,x,Front\n")]
)
def test_columns_may_be_chosen(columns, header):
    assert pairs("c.csv", f"{header}Hund,chien,dog\n", columns=columns) == [("dog", "Hund")]


def test_tmx_keeps_the_text_of_inline_tags_and_drops_their_code():
    text = 'Press <bpt i="1">&lt;b&gt;</bpt><hi>Save</hi><ept i="1">&lt;/b&gt;</ept><!-- x -->\n  now<ph>%s</ph>.'
    assert pairs("c.tmx", tmx([{"en": "alone"}, {"en": text, "de": "Los"}])) == [("Press Save now.", "Los")]


def test_a_line_break_in_tmx_code_still_parts_words():
    assert pairs("c.tmx", tmx([{"en": "one<ph>&lt;br/&gt;</ph>two", "de": r"eins<ph>\n</ph>zwei"}])) == [
        ("one two", "eins zwei")
    ]


def test_a_score_is_not_taken_for_a_missing_target():
    with pytest.raises(SemaugError, match="line 3: expected 3 columns and found 2"):
        pairs("c.tsv", "en\tde\tscore\nYes.\tJa.\t0.9\nNo.\t0.2\n")


def test_regions_of_one_language_are_told_apart():
    content = tmx([{"pt-PT": "comboio", "pt-BR": "trem"}])
    assert pairs("c.tmx", content, "pt_BR", "pt-PT") == [("trem", "comboio")]
    content = tmx([{"en": "train", "pt-PT": "comboio"}, {"en": "bus", "pt-BR": "ônibus"}])
    assert pairs("c.tmx", content, "en", "pt-BR") == [("bus", "ônibus")]


@pytest.mark.parametrize(("target", "expected"), [("zh-Hant", "書"), ("zh_TW", "書"), ("zh-Hans", "书"), ("zh", "书")])
def test_a_script_finds_the_regions_that_use_it(target, expected):
    assert pairs("c.tmx", tmx([{"en": "book", "zh-CN": "书", "zh-TW": "書"}]), target=target) == [("book", expected)]
    header = "English,Chinese (Simplified),Chinese (Traditional)"
    assert pairs("c.csv", f"{header}\nbook,书,書\n", target=target) == [("book", expected)]


def test_units_in_a_sister_tag_are_counted(caplog):
    content = tmx([{"en": "book", "zh-CN": "书"}] * 2 + [{"en": "car", "zh-HK": "車"}])
    assert pairs("c.tmx", content, target="zh-Hant") == [("car", "車")]
    assert "left out 2 units that are not in both 'en' and 'zh-Hant': en, zh-CN (2)" in caplog.text


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('<ph type="lb"/>', "a b"),
        ('<ph type="x-tab">{1}</ph>', "a b"),
        ("<ph>&amp;#160;</ph>", "a b"),
        ("<ph>&lt;w:br/&gt;</ph>", "a b"),
        ("<ut>{\\line }</ut>", "a b"),
        ('<ept i="1">&lt;/td&gt;</ept>', "a b"),
        ('<bpt i="1" type="bold">&lt;b&gt;</bpt>', "ab"),
        ("<ph>&amp;shy;</ph>", "ab"),
        ("&#xB;", "a b"),
        ("\x0c", "a b"),
        ("&#1;", "ab"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_breaks_tabs_and_spaces_part_words_in_tmx(code, expected, encoding):
    assert pairs("c.tmx", tmx([{"en": f"a{code}b", "de": "ü"}]).encode(encoding)) == [(expected, "ü")]


def test_control_characters_are_found_wherever_the_file_is_cut_into_chunks():
    assert pairs("c.tmx", tmx([{"en": "ab&#xB;" * 70_000, "de": "c"}])) == [(" ".join(["ab"] * 70_000), "c")]


def test_whole_surrogate_pairs_and_backslashes_survive_a_json_array_that_is_cut_into_chunks():
    rows = [("😀" * 20_000, r"\ud83d")] * 2
    assert pairs("c.json", json.dumps([{"en": s, "de": t, "note": "\ud83d"} for s, t in rows])) == rows


def test_a_code_is_not_taken_for_the_name_of_another_language():
    assert pairs("c.tmx", tmx([{"en": "dog", "ga": "madra"}]), target="ga") == [("dog", "madra")]  # Irish, not Ga


def test_xml_is_read_in_the_encoding_that_it_declares():
    content = tmx([{"en": "€&#11;5", "de": "fünf"}], '<?xml version="1.0" encoding="windows-1252"?>')
    assert pairs("c.tmx", content.encode("cp1252")) == [("€ 5", "fünf")]


@pytest.mark.parametrize("serial", [7, "doc-7", "abc"])
def test_an_id_key_is_not_indonesian_beside_a_target(serial):
    assert pairs("c.jsonl", jsonl([{"source": "a", "target": "b", "id": serial}]), target="id") == [("a", "b")]
    assert pairs("c.jsonl", jsonl([{"en": "a", "id": "b", "source": "web"}]), target="id") == [("a", "b")]


def test_identifiers_do_not_stand_in_for_missing_indonesian():
    with pytest.raises(SemaugError, match="do not name both 'en' and 'id'"):
        pairs("c.jsonl", jsonl([{"en": "a", "fr": "b", "id": "doc-1"}]), target="id")


@pytest.mark.parametrize(
    "labels",
    [
        lambda a, b: {"lp": f"{a}-{b}_DE"},
        lambda a, b: {"direction": f"{a}-CH-{b}"},
        lambda a, b: {"language_pair": f"{a}2{b}".upper()},
        lambda a, b: {"sourceLang": a, "targetLang": b},
        lambda a, b: {"tgt_lang": b},
    ],
)
def test_each_row_is_read_in_the_direction_that_it_states(labels, caplog):
    rows = [("en", "de", "dog", "Hund"), ("de", "en", "Katze", "cat"), ("en", "fr", "cow", "vache")]
    records = [labels(a, b) | {"sourceString": s, "targetString": t} for a, b, s, t in rows]
    table = sheet([records[0], *(record.values() for record in records)])
    assert pairs("c.jsonl", jsonl(records)) == pairs("c.csv", table) == [("dog", "Hund"), ("cat", "Katze")]
    assert pairs("c.csv", table, "de", "en") == [("Hund", "dog"), ("Katze", "cat")]
    assert "left out 1 units" in caplog.text


def test_scripts_outweigh_a_name_and_columns_outweigh_both():
    assert pairs("rus-eng.tsv", "dog\tсобака\n", "en", "ru") == [("dog", "собака")]
    with pytest.raises(SemaugError, match="its scripts put 'en' first"):
        pairs("rus-eng.tsv", None, "ru", "en")
    assert pairs("rus-eng.tsv", None, "ru", "en", columns=(2, 1)) == [("собака", "dog")]
    assert pairs("c.en-de.tsv", CLEAN) == pairs("c.de-en.tsv", CLEAN, columns=(1, 2)) == PAIRS


def test_columns_by_number_leave_out_a_plain_header_and_keep_a_doubtful_one():
    assert pairs("c.csv", "english,foreign\ndog,Hund\n", columns=(1, 2)) == [("dog", "Hund")]
    assert pairs("c.csv", "Hello,Hallo\n" + "Who is it?,Wer ist da?\n" * 4, columns=(1, 2))[0] == ("Hello", "Hallo")


@pytest.mark.parametrize("columns", [("English", "other"), (3, 2)])
def test_columns_choose_among_the_keys_of_records(columns):
    records = [{"n": 1, "other": "Hund", "english": "dog"}]
    assert pairs("c.jsonl", jsonl(records), columns=columns) == [("dog", "Hund")]
    assert pairs("c.parquet", parquet(records), columns=columns) == [("dog", "Hund")]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_tsv_from_the_csv_module_survives_a_tab_and_a_row_added_by_hand(quoting):
    rows = [("en", "de"), ("a", "b\tc")]
    assert pairs("c.tsv", sheet(rows, delimiter="\t", quoting=quoting)) == rows[1:]
    rows = [('say "x"', "y"), ("a", '"b"')]
    assert pairs("c.tsv", sheet(rows, delimiter="\t", quoting=quoting) + '5" disk\tz\n') == [*rows, ('5" disk', "z")]


def test_a_stream_whose_lines_end_in_cr_alone_is_refused():
    with pytest.raises(SemaugError, match="standard input: its lines end in CR alone"):
        next(decode_lines(io.BytesIO(b"one\rtwo\r"), "standard input"))


GERMAN = ["Hallo, Tom.", '"Nein", sagte er; sie ging.', "Es ist 5 Uhr."]
MONOLINGUAL = {
    "plain.txt": "\n".join(GERMAN),
    "numbered-sentences.txt": "".join(f"{i}\t{line}\n" for i, line in enumerate(GERMAN, 1)),
    "tatoeba.tsv": "".join(f"{i}\tdeu\t{line}\n" for i, line in enumerate(GERMAN, 1)) + "4\tfra\tSalut.\n" * 9,
    "headed.tsv": "\n".join(["text", *GERMAN]),
    "column.csv": sheet([["Sentence"], *zip(GERMAN)]),
    "both.csv": sheet([("de", "en"), *((line, "x") for line in GERMAN)]),
    "crawl.jsonl": jsonl({"id": "a", "source": "web", "text": line} for line in GERMAN),
    "mixed.jsonl": jsonl([{"text": "Salut.", "lang": "fr"}, *({"text": line, "lang": "deu"} for line in GERMAN)]),
    "roles.jsonl": jsonl({"source": "x", "target": line} for line in GERMAN),
    "stated.jsonl": jsonl({"lp": "de-en", "source": line, "target": "x"} for line in GERMAN),
    "strings.json": json.dumps(GERMAN),
    "hub.parquet": parquet({"translation": {"de": line, "en": "x"}} for line in GERMAN),
    "memory.tmx": tmx([{"en": "alone"}, *({"de-DE": line, "en": "x"} for line in GERMAN)]),
    "opus.zip": zipped({"README": "", "c.en": "x", "c.de": "\n".join(GERMAN)}),
    "news-ref.de.sgm": mteval(GERMAN),
    "talks.de.xml": mteval(GERMAN),
}


def sentences(name, content=None):
    write({} if content is None else {name: content})
    return [line for _, [line] in Monolingual(name, "de").segments()]


@pytest.mark.parametrize("name", MONOLINGUAL)
def test_every_form_gives_the_same_monolingual_text(name):
    assert sentences(name, MONOLINGUAL[name]) == GERMAN


def test_monolingual_lines_are_found_by_prefix_and_stay_as_they_are():
    write({"c.de": "Text\n\na\tb\nc\n", "codes.json": "1\ta\n"})
    assert sentences("c") == ["Text", "", "a\tb", "c"]
    assert list(Monolingual("codes.json").segments()) == [("", ["1\ta"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", CLEAN, "has 2 columns of text and no header"),
        ("c.csv", "text\nHallo, Tom\n", "line 2: expected 1 columns and found 2"),
        ("c.jsonl", jsonl([{"title": "a", "body": "b"}]), r"its keys \(title, body\) do not name 'de'"),
        ("c.jsonl", jsonl([{"n": 1, "satz": "a"}]), "Name the field of sentences 'de' or 'text'"),
        ("c.jsonl", jsonl([{"fr": "a"}]), r"its keys \(fr\) do not name 'de'"),
        ("c.jsonl", jsonl([{"text": "a", "translation": "b"}]), "could each be 'de'"),
        ("c.de-en.jsonl", jsonl([{"source": "a", "target": "b"}]), "its name puts 'de' first"),
        ("c.tar.gz", "", "Unpack it"),
    ],
)
def test_ambiguous_monolingual_text_is_refused(name, content, message):
    with pytest.raises(SemaugError, match=message):
        sentences(name, content)


def test_wmt_xml_has_any_number_of_references_and_ignores_system_outputs():
    def version(tag, language, *texts):
        body = "".join(f'<seg id="{i}">{text}</seg>' for i, text in enumerate(texts))
        return f'<{tag} lang="{language}"><p>{body}</p></{tag}>'

    first = version("src", "en", "a", "b") + version("ref", "de", "A", "B") + version("ref", "de", "Ä", "")
    first, second = first + version("hyp", "de", "x", "y"), version("src", "en", "c", "d")
    content = f"<dataset><doc>{first}</doc><doc>{second}</doc></dataset>"
    assert segments("c.xml", content) == [("a", ["A", "Ä"]), ("b", ["B"]), ("c", []), ("d", [])]
    assert pairs("c.xml", content, "de", "en") == [("A", "a"), ("B", "b")]


@pytest.mark.parametrize("path", ["news", "news-src.en.sgm", "news-ref.de.sgm"])
def test_sgml_keeps_bare_markup_and_matches_references_by_document(path):
    source = mteval(["AT&T <b> ?x&copy=1", "two\nlines &amp; more"]) + mteval(["z"], document="e")
    references = mteval(["Z"], document="e") + mteval(["A", "B"]) + mteval(["Ä", "ß"], "other")
    write({"news-src.en.sgm": source, "news-ref.de.sgm": references})
    assert segments(path) == [("AT&T <b> ?x&copy=1", ["A", "Ä"]), ("two lines & more", ["B", "ß"]), ("z", ["Z"])]


def test_iwslt_files_give_their_segments_and_nothing_about_the_talks():
    for index, language in enumerate(("en", "de")):
        write({f"dev.{language}.xml": f"<mteval>{mteval(escape(pair[index]) for pair in PAIRS)}</mteval>"})
        write({f"train.tags.en-de.{language}": f"<url>http://ted</url>\n<title>{language}</title>\n{side(index)}"})
    assert pairs("dev") == pairs("train.tags.en-de") == PAIRS


def test_several_references_are_found_by_name_or_given():
    write({"t.en": "a\nb\n", "t.ref10.de": "Z\n\n", "t.ref2.de": "A\nB\n", "t.hyp.de": "x\ny\n"})
    write({"t.tsv": "en\tde\tde_2\na\tA\tZ\nb\tB\n"})
    expected = [("a", ["A", "Z"]), ("b", ["B"])]
    assert segments("t") == segments("t.tsv") == segments("t.en", targets=("t.ref2.de", "t.ref10.de")) == expected


REFUSED = [
    ("c.tsv", "a\tb\nc\td\te\nf\tg\n", "line 2: expected 2 columns and found 3"),
    ("c.tsv", "A title\na\tb\n", "line 1: .*A title needs a header"),
    ("c.tsv", "a\tb\rc\td\r", "CR alone"),
    ("c.tsv", "English\tFrench\na\tb\n", "looks like a header, but does not name both 'en' and 'de'"),
    ("c.tsv", "en-US\tfr-FR\na\tb\n", r"\(en-US, fr-FR\) looks like a header"),
    ("c.tsv", "a\tb\nen\tde\n", "line 2: this looks like a header, but line 1"),
    ("c.csv", "id,left,right\n1,a,b\n2,c,d\n3,e,f\n", "does not name both 'en' and 'de'"),
    ("c.tsv", "1\teng\ta\t2\tdeu\tb\n3\teng\tc\t4\tdeu\td\n", "line 1: every row names the languages"),
    ("c.tsv", "en\tde\n" + "1\ta\tb\n" * 11, "the column under 'en' has only numbers"),
    ("c.csv", 'a,"b\nc, d,e\n', "line 1: not valid CSV"),
    ("c.csv", "a,b;c\n", "both ',' and ';'"),
    ("c.csv", 'a,b\n"c,d\ne,f\n', "line 2: not valid CSV"),
    ("c.csv", "a,fünf\n".encode("cp1252"), "line 1: byte 0xfc is not UTF-8"),
    ("c.jsonl", '{"en": "a", "de": "b"}\n{"en": \n', "line 2: not JSON"),
    ("c.jsonl", '{"translation": {"en": "a", "ro": "b"}}', r"line 1: its keys \(en, ro\)"),
    ("c.jsonl", r'{"en": "\ud83d", "de": "b"}', "half of a character"),
    ("c.json", '[{"en": "a", "de": "b"}, {"en": ', "record 2: not JSON"),
    ("c.json", r'[{"en": "a", "de": "b"}, {"en": "\ud83d!", "de": "b"}]', "record 2: .*half of a character"),
    ("c.json", r'[{"en": "\uD83D\u00e4", "de": "b"}]', "record 1: .*is half of a character"),
    ("c.json", '[["a", "b"]]', "record 1: not a JSON object"),
    ("c.json.gz", gzip.compress(b'[{"en": "' + b"a" * 11_000_000), "record 1: longer than 10,000,000"),
    ("c.parquet", "PAR1 and no more", "cannot be read as Parquet"),
    ("c.jsonl", jsonl([{"lp": "en-cs", "src": "a", "ref": "b"}]), r"Its languages are en-cs \(1\)"),
    ("c.jsonl", jsonl([{"src": "a", "de": "b", "ref": "c"}]), "'de' and 'ref' could each be 'de'"),
    ("c.de-en.tsv", CLEAN, "its name puts 'de' first"),
    ("German to English.jsonl", jsonl([{"source": "a", "target": "b"}]), "its name puts 'de' first"),
    ("c.tsv", '"a ""b"""\tc\nsay "x"\ty\n', "1 of its rows are quoted as in a CSV file, and 1 have"),
    ("c.tsv", "Привет\tПока\n".encode("utf-16-le"), "line 1: a NUL byte"),
    ("c.csv", "Question,Answer\n" + "Who is it?,Wer ist da?\n" * 4, r"\(Question, Answer\) looks like a header"),
    ("c.csv", "english,foreign\ndog,Hund\n", r"\(english, foreign\) looks like a header"),
    ("c.csv", "word_a,word_b\ndog,Hund\n", r"\(word_a, word_b\) looks like a header"),
    ("c.csv", ",left,right\n0,dog,Hund\n1,cat,Katze\n", r"\(, left, right\) looks like a header"),
    ("c.csv", ",0,1\n0,dog,Hund\n", r"\(, 0, 1\) looks like a header"),
    ("c.xml.gz", gzip.compress(b"<a>" + b"<b/>" * 300_000), "no <tu> or <doc> ends within"),
    ("c.tmx", tmx([{"en": "a&nbsp;b", "de": "c"}]), "cannot be read as XML.*nbsp"),
    ("c.tmx", tmx([{"en": "a", "de": "b"}])[:-9], "cannot be read as XML"),
    ("c.tmx", tmx([{"en": "a", "fr": "b"}]), "Its languages are en, fr"),
    ("c.tmx", tmx([{"en": "a", "de-AT": "b", "de-CH": "c"}]), "'de-at' and 'de-ch' could each be 'de'"),
    ("c.tmx", tmx([{"en": "a & b", "de": "c"}]), "cannot be read as XML.* line 1"),
    ("c.tmx", tmx([{"en": "a" * (MAX_LINE_BYTES + 1), "de": "c"}]), "longer than 1,000,000"),
    ("c.sgm", mteval("a"), "holds one side"),
    ("c.zip", zipped({"c.en": "a", "c.fr": "b"}), "but c.en, c.fr"),
    ("c.zip", zipped({"c.en": "a\nb", "c.de": "a"}), "c.en has 2 lines but .*c.de has 1"),
    ("c.zip", "<html>", "cannot be read as a zip"),
    ("c.xlsx", "", "Save the sheet as CSV"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[message for *_, message in REFUSED])
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(name, content, message):
    with pytest.raises(SemaugError, match=f"^{name}.*{message}"):
        segments(name, content)


def test_a_missing_sgml_segment_is_named():
    write({"n-src.en.sgm": mteval("ab"), "n-ref.de.sgm": mteval("A")})
    with pytest.raises(SemaugError, match=r"n-ref\.de\.sgm lacks segment 2 of document 'd'"):
        segments("n")


def test_xml_entities_neither_multiply_nor_open_files():
    write({"other.txt": "secret"})
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    began = time.process_time()
    for entities in (laughs, f'<!ENTITY e9 SYSTEM "{Path("other.txt").resolve().as_uri()}">'):
        with pytest.raises(SemaugError, match=r"cannot be read as XML.*[Ee]ntity"):
            segments("c.tmx", tmx([{"en": "&e9;", "de": "b"}], f"<!DOCTYPE tmx [{entities}]>"))
    assert time.process_time() - began < 2


SENTENCES = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")) | st.sampled_from('",;\t\r\n\x85<&'))


@given(st.lists(st.tuples(SENTENCES.map("a{}".format), SENTENCES), min_size=2, max_size=4))
def test_any_text_comes_back_from_any_form_pair_for_pair(rows):
    files = {
        "c.csv": sheet([("en", "de"), *rows]),
        "c.jsonl": "".join(json.dumps({"en": s, "de": t}, ensure_ascii=False) + "\n" for s, t in rows),
        "c.tmx": tmx({"en": escape(s), "de": escape(t)} for s, t in rows),
        "c.en": "".join(source.replace("\n", " ") + "\n" for source, _ in rows),
        "c.de": "".join(target.replace("\n", " ") + "\n" for _, target in rows),
    }
    with tempfile.TemporaryDirectory() as folder:
        write({f"{folder}/{name}": content for name, content in files.items()})
        for name in ("c.csv", "c.jsonl", "c.tmx", "c"):
            found = pairs(f"{folder}/{name}")
            assert [list(map(normalise, pair)) for pair in found] == [list(map(normalise, row)) for row in rows]


def test_the_corpus_command_prints_one_line_of_two_cells_for_each_pair():
    def shown(*arguments):
        return CliRunner().invoke(app, ["corpus", *arguments, "--source", "en", "--target", "de"]).stdout

    write({"c.tsv": f"English\tGerman\n\n{CLEAN}", "a": "x\ty\u2028z\n\n", "b": "X\n\n", "c": "Y\n\n"})
    assert shown("c.tsv") == CLEAN
    assert shown("c.tsv", "--columns", "2,1").startswith("Hallo, Tom.\tHello, Tom.\n")
    assert shown("a", "b", "c") == "x y z\tX\n\t\n"
    assert shown("a", "b", "c", "--references") == "x y z\tX\tY\n\t\n"
