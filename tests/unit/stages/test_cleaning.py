"""Cleaning and filters, from the config to the tables and the batches."""

import csv
import gzip
from collections import Counter

import numpy as np
import pytest
from toys import build_artefact, number_pairs, plan_of, results, toy_config, write_corpus, write_lines

from semaug import SemaugError
from semaug.data.adequacy import ratios, threshold
from semaug.data.pairs import Pairs, Selection
from semaug.data.prepared import Prepared
from semaug.jobs.filter import Filter
from semaug.jobs.train import Train
from semaug.plan.branch import Branch
from semaug.plan.cleaning import tables
from semaug.plan.recipe import Recipes
from semaug.reporting.cleaning import section, texts
from semaug.stages import filter as filtering
from semaug.stages import listing
from semaug.stages.train import _batches
from semaug.text.dropped import TABLE
from semaug.text.noise import CAUSES

PAIRS = number_pairs(160)[60:]
NOISE = {
    "mojibake": ("five five", "fÃ¼nf fÃ¼nf"),
    "markup": ("<script>alert(1)</script>", "eins"),
    "swapped": ("Wir gehen morgen zum Bahnhof.", "We are going to the station."),
    "wrong_language": ("We are going to the station.", "Nous allons à la gare demain."),
    "numbers": ("one 15", "eins 40"),
    "empty": ("", "leer"),
    "overlong": ("one two three, " * 6 + "QXZ" * 9, "eins zwei drei, " * 6),
    "overlap": number_pairs(1)[0],
    "duplicate": PAIRS[3],
}


@pytest.fixture
def config(here):
    train = {"updates": 2, "batch_tokens": 128, "validate_every": 2}
    return toy_config(here, 100, train=train, systems=["baseline"], decode={"beam": 1})


def built_tables(config):
    plan = plan_of(config)
    found = tables(Branch(plan.config, plan.jobs), Recipes(plan.config, plan.jobs), plan.runs)
    for artefact in found.values():
        build_artefact(plan, artefact)
    return plan, found


def rows(artefact):
    with gzip.open(artefact / TABLE, "rt", encoding="utf-8") as file:
        return [(int(line), *rest) for line, *rest in list(csv.reader(file, delimiter="\t"))[1:]]


def with_steps(config, **steps):
    return config | {"systems": [{"name": "mine", "steps": steps}]}


def test_each_dropped_pair_is_listed_as_it_was_read_and_shown_as_text(config, monkeypatch):
    monkeypatch.setattr(listing, "BLOCK", 16)
    write_corpus("train", PAIRS + list(NOISE.values()))
    plan, found = built_tables(config | {"clean": dict.fromkeys(CAUSES, True) | {"max_length": 25}})
    expected = [(line, cause, *map(str.strip, pair)) for line, (cause, pair) in enumerate(NOISE.items(), 101)]
    assert rows(found["cleaning/dropped.tsv.gz"]) == expected
    assert +Counter(results(plan.targets["prepare"][0])["dropped"]) == Counter(list(NOISE))
    page = section(plan.targets["prepare"][0], texts(found, [], []))
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>" not in page


def test_noise_that_the_rules_in_force_keep_is_told_of(config):
    write_corpus("train", [*PAIRS[:20], NOISE["markup"]])
    plan, found = built_tables(config | {"clean": {"lopsided": False}})
    assert "clean: {markup: true}" in section(plan.targets["prepare"][0], texts(found, [], []))


@pytest.mark.parametrize("name", ["train", "valid"])
def test_sides_that_are_swapped_throughout_stop_the_run_by_default(config, name):
    write_corpus(name, number_pairs(40, seed=5), ("de", "en"))
    with pytest.raises(SemaugError, match=f"data.{name}: the sides of {name} are swapped"):
        built_tables(config)
    built_tables(config | {"clean": {"max_dropped": 1}})


def test_monolingual_text_and_given_pairs_are_cleaned_alike(config):
    write_lines(
        "mono.de", [target for _, target in PAIRS[:30]] + [NOISE["mojibake"][1], "<p>eins</p>", NOISE["swapped"][1]]
    )
    write_corpus("given", PAIRS[:30] + [NOISE[cause] for cause in CAUSES])
    data = config["data"] | {"mono": "mono.de", "synthetic": "given"}
    plan = plan_of(config | {"data": data, "clean": dict.fromkeys(CAUSES, True), "systems": ["syn"]})
    for stage, causes in {"monolingual": ("mojibake", "markup", "wrong_language"), "adopted": CAUSES}.items():
        [artefact] = (path for path, job in plan.jobs.items() if job.stage == stage)
        build_artefact(plan, artefact)
        assert [one[:2] for one in results(artefact)["examples"]] == list(map(list, enumerate(causes, 31)))


def test_misaligned_pairs_are_listed_and_never_trained_on_and_nothing_is_prepared_again(config, monkeypatch):
    def every_tenth_is_bad(entropies):
        scores = ratios(entropies)
        scores[:, 0] = np.where(np.arange(len(scores)) % 10, 0.3, 1)
        return scores

    monkeypatch.setattr(filtering, "ratios", every_tenth_is_bad)
    plan, found = built_tables(config | {"clean": {"misaligned": True}, "seeds": [1, 2]})
    assert [row[:2] for row in rows(found["cleaning/dropped.tsv.gz"])] == [(n, "misaligned") for n in range(1, 101, 10)]
    assert plan.targets["prepare"][0] == plan_of(config).targets["prepare"][0]
    judge, *others = (job for job in plan.jobs.values() if isinstance(job, Train))
    assert (judge.directions, judge.data.real, len({job.data.real for job in others})) == ("both", None, 1)
    corpus = Prepared(judge.prepared, [2])
    [part] = (batches := _batches(others[0], corpus, [0])).parts
    visited = batches._examples(part, 0, 0, np.random.default_rng(0))[1].tolist()
    assert sorted(visited) == sorted(2 * [ids for i, ids in enumerate(corpus.train(1).tolist()) if i % 10])


def test_systems_of_one_corpus_share_its_judge_whatever_their_model_and_training(config):
    def judges(*systems):
        plan = plan_of(config | {"clean": {"misaligned": True}, "systems": ["baseline", *systems]})
        return [job for job in plan.jobs.values() if isinstance(job, Train) and job.label == "cleaning/judge"]

    assert len(judges("semaug", "bisimcut", {"name": "deep", "base": "baseline", "model": {"dropout": 0.4}})) == 1
    assert len(judges({"name": "fewer", "base": "baseline", "subwords": {"merges": 3}})) == 2


def test_a_judge_stops_after_its_epochs_and_keep_takes_a_share(config):
    steps = {"teacher": {"train": {"directions": "both", "updates": 1000, "most_epochs": 0.2}}}
    steps |= {
        "best": {"filter": {"by": "teacher", "keep": 0.8}},
        "half": {"filter": {"pairs": "best", "by": "teacher", "keep": 0.5}},
    }
    _, found = built_tables(with_steps(config, **steps, model={"train": {"data": "half"}}))
    best, half = (found[f"cleaning/{step}-for-mine.tsv.gz"] for step in ("best", "half"))
    assert (results(best)["kept"], results(half)["kept"]) == (80, 40)
    assert set(Selection(half).indices) < set(Selection(best).indices)
    [teacher] = best.parents[1].glob("trained/*")
    assert results(teacher)["updates"] <= 3


def test_repeats_and_copies_leave_synthetic_pairs_whose_groups_still_find_their_real_pairs(config):
    (real, first), (_, second), (_, third) = PAIRS[:3]
    given = [(real, first), ("one two six", first), ("one two six", first), (second, second), ("six " * 5, third)]
    write_corpus("given", [*given, ("two one six", third), ("one one", "eins eins")])
    steps = {"sound": {"filter": {"pairs": "given"}}, "model": {"train": {"data": ["real", "sound"]}}}
    plan, found = built_tables(with_steps(config | {"data": config["data"] | {"synthetic": "given"}}, **steps))
    artefact, corpus = found["cleaning/sound-for-mine.tsv.gz"], Prepared(plan.targets["prepare"][0])
    assert results(artefact)["dropped"] == {"copies": 2, "repeats": 2}
    groups = Pairs(artefact).written.take(Pairs(artefact).matches)
    assert groups.sizes.tolist() == [1, 0, 1] + [0] * 97
    sources = groups.sentences.take(groups.starts[[0, 2]]).tolist()
    assert list(map(corpus.codec(0).decode, sources)) == ["one two six", "two one six"]
    build_artefact(plan, plan.runs[0].model)


def test_separate_vocabularies_get_a_judge_for_each_direction(config):
    plan = plan_of(config | {"clean": {"misaligned": True}, "subwords": {"merges": 9, "vocabulary": "separate"}})
    [job] = (job for job in plan.jobs.values() if isinstance(job, Filter))
    assert [plan.jobs[path].directions for [path] in job.judges] == ["forward", "reverse"]


@pytest.mark.parametrize(
    ("step", "data", "message"),
    [
        ({}, "sound", "only 'by' models"),
        ({"by": "start"}, "sound", "both directions"),
        ({"keep": 0.5}, "sound", "'keep' needs 'by'"),
        ({"by": "reverse", "drop": "copies"}, "sound", "both or neither"),
        ({"pairs": "sound"}, "sound", "circle"),
        ({"by": ["start", "reverse"]}, ["real", "sound"], "real pairs twice"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(config, step, data, message):
    with pytest.raises(SemaugError, match=message):
        plan_of(with_steps(config, sound={"filter": step}, model={"train": {"data": data}}))


@pytest.mark.parametrize("misaligned", [0, 100, 400])
def test_the_threshold_follows_the_share_of_misaligned_pairs(misaligned):
    rng = np.random.default_rng(0)
    sound, bad = rng.normal(0.45, 0.12, 2000), rng.normal(0.9, 0.1, misaligned)
    limit = threshold(np.stack([np.append(sound, bad), rng.normal(1, 0.12, 2000 + misaligned)], 1))
    assert np.mean(sound > limit) <= (0.02 if misaligned else 0.003)
    assert np.sum(bad > limit) >= 0.9 * misaligned


def test_models_that_have_learnt_nothing_decide_nothing():
    assert threshold(ratios(np.random.default_rng(0).normal(5, 0.3, (3, 1000)))) is None


def test_the_view_has_the_tables_and_the_report_their_examples(config):
    write_corpus("train", [*PAIRS, NOISE["mojibake"]])
    steps = {"back": {"generate": {"by": "reverse", "from": "target"}}, "sound": {"filter": {"pairs": "back"}}}
    config = with_steps(config, **steps, model={"train": {"data": ["real", "sound"]}})
    plan = plan_of(config | {"clean": {"mojibake": True, "misaligned": True}})
    build_artefact(plan, plan.view["report.html"].parent)
    assert plan.view["cleaning/dropped.tsv.gz"].is_file()
    assert plan.view["cleaning/sound-for-mine.tsv.gz"].is_file()
    page = plan.view["report.html"].read_text()
    assert [text for text in ("fÃ¼nf", "dropped: misaligned", "dropped: repeats") if text not in page] == []
