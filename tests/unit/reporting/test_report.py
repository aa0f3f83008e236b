"""What the report says of a run, and how its tables are written."""

import html
import re
from pathlib import Path

import pandas as pd
import pytest
import torch
from toys import build_artefact, forget, learn_codec, make, network, number_pairs, toy_config, write_corpus

from semaug.decoding.translator import Translator
from semaug.evaluation import semantics
from semaug.evaluation.scores import scored
from semaug.files import read_json, write_json
from semaug.models.folder import Model
from semaug.settings.decoding import Beam
from semaug.store.records import joint_digest

BRIEF = {"updates": 1, "batch_tokens": 64}
SYSTEMS = [
    "baseline",
    {"name": "redrawn", "base": "scn", "synthesis": {"seed": 2}, "samples": 1},
    "scn",
    {"name": "no_kl", "base": "scn", "gamma": 0, "samples": 1},
    {"name": "by-beam", "base": "scn", "synthesis": {"method": "beam"}, "samples": 1},
    {"name": "longer", "base": "baseline", "finetune": {"updates": 3}},
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        config = toy_config(
            folder, systems=SYSTEMS, samples=[1, 2], seeds=[1, 2], train=BRIEF, finetune=BRIEF, decode={"beam": 1}
        )
        pairs = number_pairs(80)
        write_corpus("train", [*pairs[:20], ("=1+1 $x", "<script>a</script>"), ("=2", "<script>a</script>")])
        write_corpus("valid", [("=SUM(1)", "@ <b>eins</b>"), ("-one", "@ <b>eins</b>"), *pairs[20:22]])
        write_corpus("test", pairs[30:60])
        write_corpus("mixed", [*pairs[18:22], *pairs[60:64]])
        config["data"]["extra_test"] = {"again": "valid", "mixed": "mixed"}
        yield make(config | {"metrics": ["bleu", "mteval_v11b"]}, "report")


def table(run, name):
    return pd.read_csv(run.view["tables"] / f"{name}.tsv", sep="\t")


def test_each_table_compares_the_systems_that_differ_in_its_setting(run):
    names = ("systems", "samples", "ablation", "methods")
    found = {name: list(table(run, name)[["system", "against"]].itertuples(index=False, name=None)) for name in names}
    assert found == {
        "systems": [
            (name, "baseline") for name in ("baseline", "redrawn", "scn", "scn-samples2", "no_kl", "by-beam", "longer")
        ],
        "samples": [("scn", "scn"), ("scn-samples2", "scn")],
        "ablation": [("scn", "scn"), ("no_kl", "scn")],
        "methods": [("scn", "scn"), ("by-beam", "scn")],
    }
    assert not (run.view["tables"] / "mono.tsv").exists()
    assert set(pd.read_csv(run.view["scores.tsv"], sep="\t")["metric"]) == {"bleu", "chrf", "mteval_v11b"}
    latex = (run.view["tables"] / "ablation.tex").read_text()
    assert "no\\_kl & scn & 0.5 & 0.5 & 0 &" in latex
    assert {line.count("&") for line in latex.splitlines() if " & " in line} == {8}
    assert "\\texttt{nrefs:1\\textbar{}case:mixed" in latex
    assert "$\\hbar$" in (run.view["tables"] / "systems.tex").read_text()


def test_time_includes_the_reverse_model_and_synthesis_only_where_they_are_needed(run):
    stages = {
        one.system: [run.jobs[path].rule for path in one.made_from] for one in run.jobs[run.targets["evaluate"][0]].runs
    }
    assert stages["baseline"] == ["train_start", "train_system"]
    assert stages["scn"] == ["train_start", "train_reverse", "merge_shards", "train_system"]


def test_corpus_text_stays_text_in_the_page_and_in_tables(run):
    page = run.view["report.html"].read_text()
    assert "@ &lt;b&gt;eins&lt;/b&gt;" in page
    assert "<script" not in page
    assert set(table(run, "paraphrases")["source"]) == {"'=SUM(1)", "'-one"}
    assert set(table(run, "projection")["source"]) == {"'=1+1 $x", "'=2"}


def test_examples_mark_the_tokens_whose_entropy_reached_hbar(run):
    tokens = re.findall(r'<(mark|span) data-entropy="([\d.]+)"', run.view["report.html"].read_text())
    assert tokens
    assert all(float(entropy) >= 2.5 if tag == "mark" else float(entropy) <= 2.5 for tag, entropy in tokens)


def verdict(run, valid, test, on="held"):
    """The report's opening if the runs had these validation scores, and had got so many test lines right."""
    [report] = run.targets["evaluate"]
    references = Path("test.de").read_text().splitlines()
    for one in run.jobs[report].runs:
        right = test.get(one.entry, (10, 10))[one.seed - 1]
        scores, statistics = scored(references[:right] + ["a b c d e"] * (30 - right), [references], "de", ["bleu"])
        write_json(file := one.evaluated[on] / "statistics.json", read_json(file) | statistics)
        for artefact, changes in ((one.validated, {"bleu": valid.get(one.entry, 10)}), (one.evaluated[on], scores)):
            made = read_json(artefact / "artefact.json")
            made["results"] |= changes
            made["digest"] = joint_digest(artefact / name for name in made["files"])
            write_json(artefact / "artefact.json", made)
    for untuned in run.jobs[report].untuned:
        made = read_json(untuned["held"] / "artefact.json")
        write_json(untuned["held"] / "artefact.json", made | {"results": {"bleu": 50}})
    forget(report)
    build_artefact(run, report)
    text = (report / "verdict.txt").read_text()
    opening = re.search(r'class="verdict">(.*?)</div>', run.view["report.html"].read_text(), re.DOTALL)[1]
    assert html.unescape(re.sub("<.*?>", "", opening.replace("<li>", "- "))).strip() == text.strip()
    return text


@pytest.mark.parametrize(
    ("valid", "test", "says"),
    [
        (
            {"scn": 12},
            {"scn": (25, 24), "no_kl": (30, 30)},
            "^scn scores best .* ahead.*is more than noise.*the same 2 updates",
        ),
        ({"scn": 12}, {"scn": (30, 14)}, "^scn scores best .*ahead.*may be noise.*Use more seeds"),
        (
            {"baseline": 12, "longer": 11},
            {"longer": (9, 9)},
            "^Nothing beats baseline.*longer is .* behind.*may be noise.*not at equal",
        ),
        ({}, {"baseline": (0, 0)}, "baseline is worse than its starting point's 50"),
    ],
)
def test_the_verdict_chooses_on_validation_data_and_tells_gain_from_noise(run, valid, test, says):
    assert re.search(says, verdict(run, valid, test), re.DOTALL)


def marks(run):
    """How many gains are bold in the page, and how many have a dagger in LaTeX."""
    page, latex = run.view["report.html"].read_text(), (run.view["tables"] / "systems.tex").read_text()
    return page.count('class="sure"'), latex.count("dagger$")


def test_a_significant_loss_does_not_look_like_a_gain(run):
    assert "That loss is more than noise" in verdict(run, {"scn": 12}, {"scn": (0, 0)})
    assert marks(run) == (0, 0)
    assert run.view["report.html"].read_text().count('class="loss"') == 1
    assert (run.view["tables"] / "systems.tex").read_text().count("{worse}") == 1


def test_a_set_that_trained_or_chose_the_model_is_counted_and_gets_no_verdict(run):
    gain = {"scn": (25, 24)}
    assert "more than noise" in verdict(run, {"scn": 12}, gain)
    assert marks(run) == (1, 1)
    lines = verdict(run, {"scn": 12}, gain, on="again").splitlines()
    [scores] = [line for line in lines if line.startswith("On again, scn has")]
    assert not re.search("noise|ahead", scores)
    assert marks(run) == (1, 1)
    again, mixed = (line for line in lines if line.endswith("no verdict."))
    assert again.startswith("again is 100.0% seen text: 4 of these lines share a side with the validation data")
    assert re.match("mixed is 50.0% seen text: 2 .* a training pair, and 2 .* the validation data", mixed)
    found = table(run, "systems").set_index("system").loc["scn"]
    assert found["test.again.gain"] == found["test.held.gain"]
    assert (found["test.held.seen_share"], found["test.again.seen_share"]) == (0, 1)
    assert found[["test.again.p", "test.again.margin", "test.mixed.p"]].isna().all()
    assert again in (run.view["tables"] / "systems.tex").read_text()


def test_one_seed_claims_nothing_about_systems_in_any_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    systems = ["baseline", {"name": "other", "base": "baseline", "finetune": {"lr": 0.001}}]
    config = toy_config(tmp_path, 20, systems=systems, hbar=[], train=BRIEF, finetune=BRIEF, decode={"beam": 1})
    write_corpus("extra", [*number_pairs(80)[:1], *number_pairs(200)[100:119]])
    config["data"]["extra_test"] = {"nearly": "extra"}
    run = make(config, "report")
    text = verdict(run, {"other": 12}, {"other": (30,)})
    assert re.search("other is .* ahead, give or take .* test lines alone.*One seed cannot show", text, re.DOTALL)
    assert not re.search("than noise|p =|no verdict", text)
    assert "nearly is 5.0% seen text" in text
    assert marks(run) == (0, 0)
    found = table(run, "systems").iloc[1]
    assert found["test.held.gain"] > found["test.held.lines_margin"] > 0
    assert found[["test.held.p", "test.held.margin", "valid.p"]].isna().all()


@pytest.mark.parametrize("gate", [0.0, 0.9])
def test_a_wrong_z_changes_translations_only_through_an_open_gate(gate, monkeypatch):
    lines = [source for source, _ in number_pairs(8)]
    codec = learn_codec("en", lines)
    model = Model(network(scn=True, types=len(codec)), codec, codec, 60)
    monkeypatch.setattr(model.network.scn, "gate", lambda states, z: torch.full_like(states, gate))

    def scores():
        return [one.log_probability for [one] in Translator(model).generate(lines, Beam(beam=1, length_penalty=0))]

    before = scores()
    with semantics.wrong_z(model):
        assert (scores() == before) == (gate == 0)
    assert scores() == before
    near = semantics.diagnose(model, {line: [line, line + " "] for line in lines})
    far = semantics.diagnose(model, {line: [other] for line, other in zip(lines, lines[::-1], strict=True)})
    assert (near["gate"], near["retrieval"], far["retrieval"]) == (pytest.approx(gate), 1, 0)
