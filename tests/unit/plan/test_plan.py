import os
import re
from pathlib import Path
from typing import Annotated

import pytest
from toys import ROOT, toy_config, write_corpus

from semaug import SemaugError
from semaug.inputs import datasets
from semaug.jobs.base import Computation
from semaug.jobs.kinds import load_job
from semaug.plan.plan import Plan
from semaug.settings.config import Config, parse_config
from semaug.settings.loading import read_config
from semaug.settings.presets import PRESETS
from semaug.settings.section import Later, Section
from semaug.stages.runtime import engine_for

MINIMAL = {"source": "en", "target": "de", "data": {"train": "a", "valid": "b", "test": "c"}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hbr": 1}, "unknown key 'hbr'. The nearest known key is 'hbar'"),
        ({"train": {"update": 5}}, "train: unknown key 'update'. The nearest known key is 'updates'"),
        ({"train": {"lerning_rate": 1}}, "unknown key 'lerning_rate'. The nearest known key is 'lr'"),
        ({"data": {"crawled": "x"}}, "unknown key 'crawled'. The keys here are: mono, source_mono, train, "),
        ({"train": {"batch_tokens": "1e12"}}, "train.batch_tokens: input should be less"),
        ({"model": {"width": 100_000}}, "model.width: input should be less"),
        ({"model": {"width": 8192, "encoder_layers": 100}}, "model: its .* parameters are over the limit"),
        ({"shards": {"prepare": 100_000}}, "shards.prepare: input should be less"),
        ({"seeds": list(range(400))}, "more than 1,000 combinations"),
        ({"source": False}, "'source' was read as false.* quotes"),
        ({"hbar": -1}, "hbar: input should be greater than or equal to 0, not -1"),
        ({"hbar": "nan"}, "hbar: "),
        ({"hbar": [1, "1.0"]}, "hbar: 1.0 is listed twice"),
        ({"samples": 2.5}, "samples: .*integer"),
        ({"train": {"updates": "many"}}, "train.updates: .*'many'"),
        ({"train": 5}, "train: expected keys and values"),
        ({"model": {"preset": "huge"}}, "model.preset: .*'base'"),
        ({"model": {"heads": 7}}, r"model: width \(512\) must be a multiple of heads"),
        ({"finetune": {"patience": 3}}, "finetune: remove 'patience'"),
        ({"systems": ["scm"]}, "systems: 'scm' is no system.* scn,"),
        ({"systems": [{"name": "a", "base": "scn", "modl": {}}]}, "a: unknown key 'modl'.* is 'model'"),
        ({"systems": [{"name": "a", "base": "scn", "model": {"width": 7}}]}, "systems: a: model.width: "),
        ({"systems": [{"name": "a", "base": "scn", "data": {"test": "x"}}]}, "only what is trained on can vary"),
        ({"systems": [{"base": "scn"}]}, "a system is a name, or a variation"),
        ({"systems": ["syn"], "hbar": []}, "syn needs synthetic sources"),
        ({"systems": [{"name": "a", "base": "bt", "hbar": 0}]}, "'hbar' would change nothing in 'a'"),
        ({"systems": ["sent"], "start": {"model": "m"}}, "sent trains from start.model"),
        (
            {"systems": [{"name": "a", "base": "scn", "data": {"train": [], "mono": "m"}}], "reverse": {"model": "m"}},
            "a has no data.train",
        ),
        ({"directions": "both", "source": "zh"}, "needs subwords: {vocabulary: joint}"),
        ({"data": {"mono": "a"}}, "without data.train, only synthesis can run"),
        ({"systems": [{"name": "b", "base": "baseline", "gamma": 0}]}, "'gamma' belongs to the scn objective"),
        ({"name": "../up"}, "name: .*part of a path"),
        ({"name": "store"}, "name: "),
        ({"target": "en"}, "must differ"),
        ({"data": {"train": "a", "test": "c"}}, "data.valid: this key is required"),
    ],
)
def test_a_bad_config_is_refused_by_key(here, change, message):
    for name in "abc":
        write_corpus(name, [(name, name)])
    with pytest.raises(SemaugError, match=message):
        Plan(parse_config(MINIMAL | change))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_makes_a_whole_config_and_sizes_can_be_overridden(preset):
    config = parse_config(MINIMAL | {"model": {"preset": preset, "decoder_layers": 1}, "train": {"lr": "5e-4"}})
    assert (config.model.encoder_layers, config.model.decoder_layers) == (PRESETS[preset].layers, 1)
    assert config.finetune.lr == 0.0005


def test_a_pretrained_start_is_fine_tuned_gently_unless_a_rate_is_given():
    config = MINIMAL | {"start": {"model": "m"}, "model": {"preset": "demo"}}
    assert parse_config(config).finetune.lr == 0.0001
    assert parse_config(config | {"train": {"lr": 0.002}}).finetune.lr == 0.002


def test_chinese_changes_the_defaults():
    config = parse_config(MINIMAL | {"source": "zh"})
    assert (config.subwords.codes, config.subwords.vocabulary, config.decode.beam) == ("separate", "separate", 5)


def test_every_setting_is_documented():
    def keys(value):
        for key in type(value).model_fields if isinstance(value, Section) else ():
            yield key
            inner = getattr(value, key)
            yield from keys(inner[0] if isinstance(inner, list) and inner else inner)

    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    found = set(keys(parse_config(MINIMAL)))
    assert found > set(Config.model_fields)
    assert [
        key for key in found - {"changes", "betas", "eps", "defaults"} if not re.search(f"[`.]{key}[`.]", text)
    ] == []


@pytest.fixture
def config(here, monkeypatch):
    monkeypatch.setattr("semaug.store.memos.SETTLED_SECONDS", -1)
    return toy_config(here)


def stage(job):
    return job.rule.removeprefix("train_") if job.stage == "trained" else job.stage


def new_stages(config, changed):
    """The stages in which `changed` needs artefacts that `config` does not."""
    old = config.jobs if isinstance(config, Plan) else Plan(parse_config(config)).jobs
    return {stage(job) for path, job in Plan(parse_config(changed)).jobs.items() if path not in old}


SAMPLING = {"validated", "measured", "sweep", "shards", "generated", "system", "evaluated", "report"}
EVERYTHING = SAMPLING | {"tokenized", "prepared", "listed", "reverse", "start"}


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"hbar": "2.50", "samples": "3", "seeds": 1.0}, set()),
        ({"device": "auto", "engine": {"micro_tokens": 64, "compile": "true"}}, set()),
        ({"shards": {"synthesize": 4, "prepare": 2}, "shared_cache": "."}, {"shards", "tokenized"}),
        ({"name": "other"}, {"sweep", "report"}),
        ({"systems": [{"name": "renamed", "base": "scn"}]}, {"report"}),
        ({"decode": {"beam": 2}}, {"validated", "evaluated", "report"}),
        ({"finetune": {"updates": 9}}, {"system", "validated", "evaluated", "report"}),
        ({"seeds": [1, 2]}, {"start", "system", "validated", "evaluated", "report"}),
        ({"metrics": ["multi_bleu"]}, {"report"}),
        ({"sweep": [0, 1]}, {"measured", "sweep", "report"}),
        ({"hbar": "inf"}, SAMPLING),
        ({"samples": 2}, SAMPLING),
        ({"subwords": {"merges": 5}}, EVERYTHING - {"tokenized"}),
        ({"source": "de", "target": "en"}, EVERYTHING),
    ],
)
def test_a_change_renames_exactly_the_artefacts_that_it_affects(config, change, stages):
    assert new_stages(config, config | change) == stages


def test_what_the_first_release_prepared_keeps_its_key(config):
    assert Plan(parse_config(config)).targets["prepare"][0].name == "en-de-8ae15690020b"


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"decode": {"beam": 2}}, set()),
        ({"finetune": {"lr": 0.1}}, {"system"}),
        ({"hbar": 1}, {"shards", "generated", "system"}),
        ({"directions": "both"}, {"start", "shards", "generated", "system"}),
        ({"model": {"dropout": 0.4}}, {"reverse", "start", "shards", "generated", "system"}),
    ],
)
def test_a_variation_shares_all_that_it_does_not_change(config, changes, stages):
    varied = config | {"systems": ["syn", {"name": "varied", "base": "syn", **changes}]}
    assert new_stages(config, varied) == stages | {"validated", "evaluated", "report"}


def test_a_new_default_of_a_later_setting_gives_a_new_key():
    class Before(Section):
        flag: Annotated[bool, Later(False)] = False

    class After(Section):
        flag: Annotated[bool, Later(False)] = True

    assert Before().model_dump(context="key") == After(flag=False).model_dump(context="key") == {}
    assert After().model_dump(context="key") == {"flag": True}


def test_a_variation_can_build_on_an_earlier_one_and_defaults_follow_it():
    small = {"name": "small", "base": "rdrop", "model": {"preset": "tiny"}}
    config = parse_config(
        MINIMAL | {"systems": [small, {"name": "deep", "base": "small", "model": {"encoder_layers": 9}}]}
    )
    deep = config.of(config.systems[1])
    assert (deep.model.encoder_layers, deep.model.width, deep.train.updates) == (9, 128, 8000)
    assert config.systems[1].steps == {"model": {"train": {"init": "start", "consistency": 1}}}


def test_monolingual_data_changes_neither_subwords_nor_reverse_model_nor_baseline(config):
    before = Plan(parse_config(config))
    changed = config | {"data": config["data"] | {"mono": "train.de"}}
    assert new_stages(before, changed) == {
        "monolingual",
        "shards",
        "generated",
        "system",
        "validated",
        "evaluated",
        "report",
    }
    assert Plan(parse_config(changed)).view["models/baseline"] == before.view["models/baseline"]


def test_the_report_does_not_wait_for_monolingual_samples_that_no_system_uses(config):
    plan = Plan(parse_config(config | {"data": config["data"] | {"mono": "train.de"}, "systems": ["baseline", "bt"]}))
    assert list(plan.jobs[plan.targets["evaluate"][0]].synthetic) == ["synthetic", "synthetic-mono-for-bt"]
    assert plan.view["synthetic-mono"].parent in plan.targets["synthesize"]


def test_each_seed_is_charged_for_one_model_of_both_directions(config):
    plan = Plan(parse_config(config | {"directions": "both", "seeds": [1, 2], "systems": ["syn"]}))
    for run in plan.jobs[plan.targets["evaluate"][0]].runs:
        assert [stage(plan.jobs[path]) for path in run.made_from] == ["start", "generated", "system"]


def test_a_sweep_over_n_samples_only_once(config):
    stages = [job.stage for job in Plan(parse_config(config | {"samples": [1, 5, 3]})).jobs.values()]
    assert (stages.count("shards"), stages.count("generated")) == (1, 3)


def test_without_hbar_nothing_is_synthesised(config):
    stages = {
        stage(job) for job in Plan(parse_config(config | {"hbar": [], "systems": ["baseline", "rdrop"]})).jobs.values()
    }
    assert stages == {"tokenized", "prepared", "listed", "start", "system", "validated", "evaluated", "report"}


def test_only_long_jobs_compile(config):
    plan = Plan(parse_config(config | {"engine": {"compile": True}, "train": {"updates": 100_000}}))
    networks = [job for job in plan.jobs.values() if isinstance(job, Computation)]
    assert {stage(job) for job in networks if engine_for(job).compile} == {"reverse", "start"}


def test_an_extra_test_set_trains_nothing(config):
    write_corpus("extra", [("one", "eins")])
    changed = config | {"data": config["data"] | {"extra_test": {"more": "extra"}}}
    assert new_stages(config, changed) == {"evaluated", "report"}


def test_a_corpus_is_known_by_its_content(config):
    before = Plan(parse_config(config))
    for language in ("en", "de"):
        Path(f"moved.{language}").write_bytes(Path(f"train.{language}").read_bytes().replace(b"\n", b"\r\n"))
    assert not new_stages(before, config | {"data": config["data"] | {"train": "moved"}})

    stat = Path("train.en").stat()
    Path("train.en").write_text(Path("train.en").read_text().replace("one", "six", 1))
    os.utime("train.en", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert new_stages(before, config) == EVERYTHING


def test_an_unchanged_corpus_is_read_once(config, monkeypatch):
    first = Plan(parse_config(config))
    monkeypatch.delattr(datasets.Corpus, "segments")
    assert not new_stages(first, config)


def test_a_saved_job_keeps_its_settings_and_cannot_be_given_others(config):
    plan = Plan(parse_config(config | {"hbar": "inf"}))
    for path, job in plan.jobs.items():
        job.save()
        assert load_job(path) == job
    [reverse] = plan.targets["reverse"]
    file = Path(f"results/store/jobs/trained/{reverse.name}.json")
    file.write_text(file.read_text().replace('"updates": 8', '"updates": 9'))
    with pytest.raises(SemaugError, match="has changed"):
        load_job(reverse)


def test_lists_of_settings_give_suffixed_names(config):
    view = Plan(parse_config(config | {"hbar": [2.5, 0], "seeds": [1, 2], "systems": ["baseline", "syn"]})).view
    models = {name.removeprefix("models/") for name in view if name.startswith("models/")}
    assert models == {
        "best",
        "reverse",
        "baseline",
        "baseline-seed2",
        "syn",
        "syn-seed2",
        "syn-hbar0",
        "syn-hbar0-seed2",
    }
    assert {"synthetic", "synthetic-hbar0"} < set(view)


def test_more_shards_than_lines_are_refused(config):
    with pytest.raises(SemaugError, match="401 shards are more than the corpus's 400 lines"):
        Plan(parse_config(config | {"shards": {"synthesize": 401}}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)), "100,000 values"),
        ("a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(40)), "values"),
        ("data: &self {train: *self}", "100,000 values"),
        ("data: " + "[" * 900 + "]" * 900, "nested too deeply"),
        ("name: 2026-13-45", "not valid YAML"),
        ("# padding\n" * 30_000, "is no config"),
    ],
    ids=["aliases", "merges", "circle", "depth", "date", "size"],
)
def test_a_config_file_without_end_is_refused(here, text, message):
    Path("my.yaml").write_text(text)
    with pytest.raises(SemaugError, match=message):
        read_config(Path("my.yaml"))


@pytest.mark.parametrize("damage", [b"", b'{"dig', b"\xff\0"])
def test_a_damaged_memo_is_made_again(config, damage):
    first = Plan(parse_config(config))
    memos = list(Path("results/store/corpora").iterdir())
    for memo in memos:
        memo.write_bytes(damage)
    assert not new_stages(first, config)
    assert [b"digest" in memo.read_bytes() for memo in memos] == [True] * 3
