import json
import shutil
import subprocess
import sys

import pytest
from toys import semaug, write_lines

import semaug as package


@pytest.fixture
def model(finished, tmp_path):
    """Away from its run, since a model folder is complete in itself."""
    return shutil.copytree(finished / "results/toy/models/scn", tmp_path / "model")


def test_translate_and_score_reproduce_the_runs_results(finished, model, tmp_path):
    done = semaug(tmp_path, "translate", "--model", model, "--device", "cpu", stdin=(finished / "test.en").read_bytes())
    assert done.out == (finished / "results/toy/translations/scn/held.txt").read_text()
    (tmp_path / "hyp").write_bytes(done.stdout)
    scores = json.loads(semaug(tmp_path, "score", "--hyp", "hyp", "--ref", finished / "test.de", "--lang", "de").out)
    row = f"scn\t2.5\t3\t1\theld\tbleu\t{round(scores['bleu'], 4)}\t{scores['bleu_signature']}"
    assert row in (finished / "results/toy/scores.tsv").read_text()


def test_sample_writes_n_lines_for_each_line_and_agrees_with_python(model, tmp_path):
    text = "\ufeffone two three.\r\n\r\nsix\u2028five four.".encode()
    arguments = ("--model", model, "--hbar", "0", "--samples", "4", "--seed", "3")
    lines = semaug(tmp_path, "sample", *arguments, stdin=text, env={"LC_ALL": "C"}).out.split("\n")[:-1]
    loaded, clean = package.load(model), ["one two three.", "", "six five four."]
    assert [lines[:4], lines[4:8], lines[8:]] == loaded.sample(clean, hbar=0, samples=4, seed=3)
    assert loaded.sample(clean, 0, 40, seed=3) != loaded.sample(clean, 0, 40, seed=4)
    assert loaded.translate(clean) == ["drei zwei eins.", "", "vier fünf sechs."]


def test_a_co_process_answers_each_line_with_its_n_best_and_counts_at_the_end(model):
    command = [sys.executable, "-m", "semaug", "translate", "--model", model, "--nbest", "2", "--line-buffered"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        print("one two three. six five four. 👍", file=process.stdin, flush=True)
        best, second = (process.stdout.readline() for _ in range(2))
        assert best == "drei zwei eins. vier fünf sechs. 👍\n" != second
        assert process.communicate() == ("", "semaug: lines with several sentences: 1\n")


def test_rescore_prefers_the_right_translation(model, tmp_path):
    text = b"one two three.\tdrei zwei eins.\n\none two three.\teins zwei drei.\n"
    right, blank, wrong = (
        line.split("\t") for line in semaug(tmp_path, "rescore", "--model", model, stdin=text).out.splitlines()
    )
    assert (right[1], blank, wrong[1]) == ("5", [""], "5")
    assert float(wrong[0]) + 3 < float(right[0]) < 0


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["translate", "--model", "nowhere"], b"", "nowhere is not a model folder"),
        (["translate", "--model", "model"], b"ok\n\xff\n", "standard input, line 2"),
        (["rescore", "--model", "model"], b"a\tb\nc\n", "line 2: expected source<TAB>target"),
        (["sample", "--model", "model", "--samples", "0"], b"one\n", "samples: "),
        (["score", "--hyp", "two", "--ref", "one", "--lang", "de"], b"", "two has 2 lines but one has 1"),
        (["score", "--hyp", "gone", "--ref", "one", "--lang", "de"], b"", "gone: No such file"),
    ],
)
def test_a_fault_is_one_line(model, tmp_path, arguments, stdin, message):
    write_lines(tmp_path / "one", "a")
    write_lines(tmp_path / "two", "ab")
    done = semaug(tmp_path, *arguments, stdin=stdin, check=False)
    assert (done.returncode, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_score_gives_a_list_for_several_translations(tmp_path):
    write_lines(tmp_path / "good", ["a b c d e"])
    write_lines(tmp_path / "poor", ["a b c d x"])

    def score(*names):
        options = [word for name in names for word in ("--hyp", name)]
        return json.loads(semaug(tmp_path, "score", *options, "--ref", "good", "--lang", "en").out)

    good, poor = score("good", "poor")
    assert (good["hyp"], round(good["bleu"]), round(poor["bleu"])) == ("good", 100, 67)
    assert poor == {"hyp": "poor"} | score("poor")


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("translate --model a --beam 1 --beam=2", "--beam"),
        ("score --hyp a --ref b --lang de --lang en", "--lang"),
        ("init --source en --target de --train a --train b --test c --test d", "--test"),
        ("run --config hbar=1 -C samples=2", "--config"),
        ("status --configfile a --configfiles=b", "--configfile"),
    ],
)
def test_an_option_is_refused_where_repeating_it_would_drop_a_value(tmp_path, arguments, option):
    done = semaug(tmp_path, *arguments.split(), check=False)
    assert done.returncode == 1
    assert done.err.startswith(f"semaug: {option} is given 2 times")
