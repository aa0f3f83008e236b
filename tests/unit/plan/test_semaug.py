"""The recommended recipe, its settings and its rivals."""

import pandas as pd
import pytest
from toys import make, number_pairs, plan_of, results, semaug, toy_config, write_lines

from semaug import SemaugError, load
from semaug.jobs.generate import Generate
from semaug.jobs.train import Train
from semaug.reporting.advice import synthetic_gain
from semaug.reporting.entries import Entry


@pytest.fixture
def config(here):
    train = {"updates": 4, "batch_tokens": 128, "validate_every": 4}
    config = toy_config(here, 60, decode={"beam": 1}, train=train, systems=["baseline", "semaug"], samples=2)
    for side, code in enumerate(("en", "de")):
        write_lines(f"mono.{code}", [pair[side] for pair in number_pairs(30, seed=7)])
    return config | {"data": config["data"] | {"mono": "mono.de"}}


def of_kind(plan, kind):
    return {job.label: job for job in plan.jobs.values() if isinstance(job, kind)}


def test_it_runs_and_the_verdict_names_the_best_model_its_cost_and_where_the_gain_comes_from(config, here):
    config["data"]["source_mono"] = "mono.en"
    plan = make(config | {"systems": ["baseline", "semaug", "baseline-equal-cost"]}, "report")
    jobs, report = of_kind(plan, Train), plan.view["report.html"].parent
    steps = [job for label, job in jobs.items() if label.startswith("semaug/")]
    assert jobs["baseline-equal-cost"].training.updates == sum(
        job.training.updates * job.objective.views for job in steps
    )
    assert {(bool(plan.jobs[path].mono), plan.jobs[path].side) for path in jobs["semaug/student"].data.pairs} == {
        (mono, side) for mono in (False, True) for side in (0, 1)
    }
    scores = {run.system: results(run.validated)["bleu"] for run in plan.jobs[report].runs}
    candidates = plan.jobs[plan.view["models/semaug"].parent].validated
    assert scores["semaug"] == max(results(path)["bleu"] for path in candidates)

    verdict, best = (report / "verdict.txt").read_text(), max(scores, key=scores.get)
    assert f"The best model is {best}: results/toy/models/best" in verdict
    assert ("and its synthetic pairs" in verdict) == (scores["semaug"] > scores["baseline"])  # a loss is not split
    _, recipe, _ = Entry.all(plan.jobs[report].runs)
    unaided = max(results(path)["bleu"] for path in recipe.first.unaided.values())
    assert synthetic_gain(recipe, "bleu") == pytest.approx(scores["semaug"] - unaided)
    assert "baseline-equal-cost, made in" in verdict
    assert len({(plan.view[f"models/{name}"] / "weights.safetensors").read_bytes() for name in ("best", best)}) == 1
    assert set(pd.read_csv(plan.view["synthesis.tsv"], sep="\t")["min_p"].dropna()) == {0, 0.03}

    models = [plan.view[f"models/{name}"] for name in ("baseline", "semaug")]
    done = semaug(here, "sample", "--model", models[0], "--model", models[1], "--min-p", 0.04, stdin=b"one two.")
    assert done.out.splitlines() == load(models).sample(["one two."], min_p=0.04)[0]


def test_the_configs_min_p_replaces_the_recipes_and_the_papers_systems_have_none(config):
    def used(**more):
        jobs = of_kind(plan := plan_of(config | {"systems": ["syn", "semaug"]} | more), Train)
        return [{plan.jobs[path].method.min_p for path in jobs[name].data.pairs} for name in ("syn", "semaug/student")]

    assert used() == [{0}, {0.03}]
    assert used(synthesis={"min_p": 0.1}) == [{0.1}, {0.1}]


def test_several_teachers_and_further_rounds_are_settings(config):
    plan = plan_of(config | {"synthesis": {"teachers": 2}})
    [teachers] = {tuple(job.teachers) for job in of_kind(plan, Generate).values()}
    assert len({plan.jobs[path].seed for path in teachers}) == 2

    plan = make(config | {"synthesis": {"rounds": 2}}, "train")
    first, last = (of_kind(plan, Train)[name] for name in ("semaug/student, round 1", "semaug/student"))
    assert (first.directions, last.directions, last.init) == ("both", "forward", first.path)
    assert {tuple(plan.jobs[path].teachers) for path in last.data.pairs} == {(first.path,)}


def test_scn_plus_has_the_scn_after_the_recipe_and_bisimcut_has_its_own_settings(config):
    plan = make(config | {"systems": ["scn-plus", "bisimcut"]}, "train")
    assert load(plan.view["models/scn-plus"]).model.network.scn is not None
    assert of_kind(plan, Train)["scn-plus"].init == plan_of(config).view["models/semaug"].parent
    both = of_kind(plan, Train)["bisimcut/both"]
    assert (both.training.optimizer.name, both.init.dropout, results(both.path)["history"][0]["simcut"]) == (
        "adam",
        0.3,
        3,
    )


def test_a_later_round_is_taught_by_the_student_alone(config):
    plan = plan_of(config | {"synthesis": {"rounds": 2, "teachers": 2}})
    first, last = (of_kind(plan, Train)[name] for name in ("semaug/student, round 1", "semaug/student"))
    assert {len(plan.jobs[path].teachers) for path in first.data.pairs} == {2}
    assert {tuple(plan.jobs[path].teachers) for path in last.data.pairs} == {(first.path,)}


def test_the_configs_dropout_reaches_the_teacher_and_muons_rate_does_not_reach_adam(config):
    def trained(**more):
        return of_kind(plan_of(config | {"systems": ["semaug", "bisimcut"], "finetune": {}} | more), Train)

    plain = trained(model={"preset": "demo"}, train={})
    tuned = trained(model={"preset": "demo", "dropout": 0.2}, train={"lr": 0.02})
    assert [jobs["semaug/teacher"].init.dropout for jobs in (plain, tuned)] == [0.05, 0.2]
    assert tuned["semaug/teacher"].training.lr == 0.02
    assert tuned["bisimcut"].path == plain["bisimcut"].path


def test_the_lstms_further_updates_have_no_label_smoothing(config):
    jobs = of_kind(plan_of(config | {"model": {"preset": "lstm"}}), Train)
    assert {job.training.label_smoothing for job in jobs.values()} == {0}


@pytest.mark.parametrize("defaults", [{"seeds": [1, 2]}, {"data": {"test": "valid"}}, 3])
def test_a_systems_defaults_cannot_change_what_all_share(config, defaults):
    with pytest.raises(SemaugError, match="mine: "):
        plan_of(config | {"systems": [{"name": "mine", "base": "syn", "defaults": defaults}]})


def test_source_side_text_that_no_system_would_read_is_refused(config):
    config["data"]["source_mono"] = "mono.en"
    with pytest.raises(SemaugError, match=r"no system learns from data\.source_mono"):
        plan_of(config | {"systems": ["baseline", "syn"]})


def test_synthetic_pairs_of_new_targets_lower_the_weight_decay(config):
    write_lines("given.tsv", ["\t".join(pair) for pair in number_pairs(3000, seed=9)])
    config["data"] |= {"mono": [], "synthetic": {"path": "given.tsv", "columns": [1, 2]}}
    jobs = of_kind(make(config | {"systems": ["baseline", "syn"]}, "train"), Train)
    assert results(jobs["syn"].path)["weight_decay"] < results(jobs["baseline"].path)["weight_decay"] / 2


def test_a_recipe_that_would_ignore_the_pretrained_start_is_refused(config):
    theirs = make(config | {"systems": ["baseline"]}, "train").view["models/baseline"]
    with pytest.raises(SemaugError, match=r"semaug: it does not go on from start\.model"):
        plan_of(config | {"start": {"model": str(theirs)}})
