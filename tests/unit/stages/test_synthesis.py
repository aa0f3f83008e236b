"""Synthetic sources beyond the plain case: fewer of more, by beam, for monolingual text, and from another model."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from toys import forget, make, number_pairs, results, toy_config, write_lines

import semaug
from semaug import SemaugError
from semaug.data.monolingual import Mono
from semaug.data.pairs import Pairs
from semaug.data.prepared import Prepared
from semaug.data.synthetic import FACTS
from semaug.stages import train
from semaug.stages.generate import most_probable_first


def lines(folder, name="train.en.gz"):
    return gzip.decompress((folder / name).read_bytes()).decode().split("\n")[:-1]


@pytest.fixture
def config(here):
    config = toy_config(here, 20, hbar=0, synthesis={"block": 8}, shards={"synthesize": 2}, decode={"beam": 1})
    for name in ("valid.en", "valid.de", "test.en", "test.de"):
        write_lines(name, Path(name).read_text().splitlines()[:3])
    return config


@pytest.fixture
def seen(monkeypatch):
    """The batches of each training."""
    found, run = [], train.Trainer.run
    monkeypatch.setattr(train.Trainer, "run", lambda self: found.append(self.batches) or run(self))
    return found


def with_mono(config, text):
    write_lines("mono.de", text)
    return config | {"data": config["data"] | {"mono": "mono.de"}}


def test_the_first_samples_of_a_larger_n_are_the_corpus_of_a_smaller(config):
    def corpus(samples):
        folder = make(config | {"samples": samples}, "synthesize").view["synthetic"]
        texts = [lines(folder, name) for name in ("train.en.gz", "train.de.gz")]
        places = [row.split("\t")[:2] for row in lines(folder, "samples.tsv.gz")]
        found = texts, places, Pairs(folder.parent).written.sentences.tolist(), results(folder.parent)
        forget(folder.parent)
        return found

    assert corpus([2, 5]) == corpus(2)


def test_monolingual_text_is_split_and_carried_as_sample_does_it(config):
    text = ["eins zwei drei.", "eins zwei. drei vier.", "zwei https://a.org drei 1987.", "EINS ZWEI.", "vier fünf."]
    plan = make(with_mono(config, text), "synthesize")
    folder, reverse = plan.view["synthetic-mono"], semaug.load(plan.view["models/reverse"], "cpu")
    assert lines(folder) == [one for group in reverse.sample(text, 0, 3) for one in group]
    assert all("https://a.org" in one and "1987" in one for one in lines(folder)[6:9])
    assert results(folder.parent)["tally"].items() >= {"split": 1, "spans": 2}.items()
    written = Pairs(folder.parent).written.sentences
    assert (len(written), written.ids.max() < len(reverse.model.target)) == (20, True)


def test_a_beam_writes_its_n_best(config):
    plan = make(config | {"synthesis": {"method": "beam"}}, "synthesize")
    scores = np.array([float(row.split("\t")[2]) for row in lines(plan.view["synthetic"], "samples.tsv.gz")[1:]])
    ids = Pairs(plan.view["synthetic"].parent).written.sentences
    assert (len(scores), len(ids), results(plan.view["synthetic"].parent)["drawn"]) == (60, 60, 0)
    best = semaug.load(plan.view["models/reverse"], "cpu").translate(Path("train.de").read_text().splitlines(), beam=3)
    assert lines(plan.view["synthetic"])[::3] == best


def test_auto_samples_at_the_hbar_that_the_sweep_chooses(config, monkeypatch):
    monkeypatch.setattr("semaug.stages.shard.choose_hbar", lambda measured: len(measured) / 4)
    auto, fixed = (make(config | {"hbar": hbar}, "synthesize").view["synthetic"] for hbar in ("auto", 2.5))
    assert (lines(auto), results(auto.parent)["method"]["hbar"]) == (lines(fixed), 2.5)


def test_monolingual_text_is_cleaned_and_keeps_characters_that_have_no_id(config):
    held_out = [Path(name).read_text().splitlines()[1] for name in ("valid.de", "test.de")]
    text = ["eins  ☃ zwei", "", *held_out, "eins ☃ zwei", "eins " * 101, "drei\u2028vier"]
    plan = make(with_mono(config, text), "synthesize")
    folder = plan.view["synthetic-mono"]
    assert results(plan.targets["prepare"][1])["dropped"] == {"empty": 1, "overlong": 1, "overlap": 2, "duplicate": 1}
    assert lines(folder, "train.de.gz") == 3 * ["eins ☃ zwei"] + 3 * ["drei vier"]
    assert [row.split("\t")[0] for row in lines(folder, "samples.tsv.gz")[1:]] == list("111777")
    with pytest.raises(SemaugError, match="removed all 2 lines: 0 empty, 0 overlong, 2 overlap"):
        make(with_mono(config, held_out), "prepare")


def test_the_most_probable_sample_is_ranked_by_its_mean_or_its_sum():
    facts = np.zeros((1, 3), FACTS)
    facts["log_probability"], facts["steps"] = [-6, -8, -7], [3, 8, 2]
    assert [most_probable_first(facts, rank).tolist() for rank in ("mean", "sum")] == [[[1, 0, 2]], [[0, 2, 1]]]


def test_systems_see_monolingual_lines_in_their_share_with_the_best_sample_as_real(config, seen):
    text = [target for _, target in number_pairs(10, seed=7)]
    plan = make(with_mono(config, text) | {"systems": ["scn", "tagged"], "mono": {"real_share": 0.2}}, "train")
    scn, tagged = seen[-2:]
    for batches in (scn, tagged):
        assert [(part.visits, part.real is not None) for part in batches.parts] == [(20, True), (80, False)]
    assert (scn.use, scn.tag, tagged.use, tagged.tag) == ("pair", False, "mix", True)
    assert [part.has_paraphrases for part in tagged.parts] == [False, False]

    mono, reverse = scn.parts[1], semaug.load(plan.view["models/reverse"], "cpu")
    assert mono.given.tolist() == Mono(plan.targets["prepare"][1]).ids.tolist()
    drawn = reverse.generate(text, plan.jobs[plan.jobs[plan.view["synthetic-mono"].parent].shards[0]].method)
    ranked = [sorted(group, key=lambda one: -one.log_probability / one.steps) for group in drawn]
    assert mono.written.sentences.tolist() == [one.ids for group in ranked for one in group]


def test_one_model_of_both_directions_is_the_start_and_the_reverse_model(config, seen):
    plan = make(config | {"directions": "both", "systems": ["syn"]}, "train")
    forward, backward = seen[0].parts
    assert (len(seen), forward.real.tolist()) == (2, backward.given.tolist())
    assert results(plan.targets["reverse"][0])["updates"] == 2 * config["train"]["updates"]
    assert json.loads((plan.view["models/reverse"] / "model.json").read_text())["source"] == "de"


def test_a_corpus_weight_reaches_training(config, seen):
    config["data"]["train"] = [{"path": "train", "weight": 3}]
    make(config, "reverse")
    assert [part.visits for part in seen[0].parts] == [60]


def test_another_models_folder_can_be_the_reverse_model_and_needs_no_parallel_data(config, seen):
    theirs = str(make(config | {"subwords": {"merges": 5}}, "reverse").view["models/reverse"])
    plan = make(config | {"reverse": {"model": theirs}}, "synthesize")
    codec = Prepared(plan.targets["prepare"][0]).codec(0)
    sources = Pairs(plan.view["synthetic"].parent).written.sentences.tolist()
    assert (len(seen), sources) == (1, [codec.encode(line) for line in lines(plan.view["synthetic"])])

    alone = config | {"data": {"mono": "train.de"}, "reverse": {"model": theirs}, "systems": []}
    folder = make(alone, "all").view["synthetic"]
    samples = semaug.load(theirs, "cpu").sample(Path("train.de").read_text().splitlines(), hbar=0)
    assert lines(folder) == [one for group in samples for one in group]
    assert lines(folder, "train.de.gz")[::3] == Path("train.de").read_text().splitlines()


def test_a_pretrained_start_gives_its_subwords_and_weights(config, seen):
    theirs = make(config | {"subwords": {"merges": 5}, "systems": ["baseline"]}, "train").view["models/baseline"]
    gentle = {"start": {"model": str(theirs)}, "finetune": {"updates": 1, "lr": 1e-7}, "hbar": [], "systems": ["rdrop"]}
    plan = make(config | gentle, "report")
    before, after = (semaug.load(folder, "cpu").model for folder in (theirs, plan.view["models/rdrop"]))
    assert (len(seen), before.source) == (3, after.source)
    assert 0 < (before.network.target_embedding - after.network.target_embedding).abs().max() < 1e-5
