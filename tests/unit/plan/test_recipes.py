"""Systems as lists of steps."""

import gzip
from collections import Counter
from pathlib import Path

import pytest
import yaml
from toys import ROOT, documented, make, number_pairs, plan_of, results, toy_config, write_lines

from semaug import SemaugError
from semaug.data.pairs import Pairs
from semaug.data.prepared import Prepared
from semaug.jobs.train import Train
from semaug.stages.train import _batches

TEACHER = {"train": {"directions": "both"}}
BACK = {"generate": {"by": "teacher", "from": "target"}}


@pytest.fixture
def config(here):
    config = toy_config(here, 120, decode={"beam": 1}, train={"updates": 2, "batch_tokens": 128, "validate_every": 2})
    write_lines("mono.de", [target for _, target in number_pairs(50, seed=7)])
    return config | {"data": config["data"] | {"mono": "mono.de"}, "finetune": {"updates": 2, "validate_every": 2}}


def with_steps(config, **steps):
    return config | {"systems": [{"name": "mine", "steps": steps}]}


def trainings(plan):
    return {job.label: job for job in plan.jobs.values() if isinstance(job, Train)}


def test_the_documented_recipe_of_two_rounds_runs(config):
    plan = make(config | yaml.safe_load(documented("A recipe", "yaml")), "report")
    jobs = trainings(plan)
    second, student = (results(jobs[f"twice/{step}"].path) for step in ("second", "student"))
    assert (second["earlier"], student["earlier"], student["all_updates"]) == (4, 6, 5)
    assert [jobs[f"twice/{step}"].phase for step in ("teacher", "second", "student")] == [0, 1, 2]
    assert results(plan.view["models/twice"].parent) in (second, student)
    sources = gzip.decompress((plan.view["synthetic-forth-for-twice"] / "train.en.gz").read_bytes())
    assert sources == Path("train.en").read_bytes()
    assert "twice/teacher" in plan.view["report.html"].read_text()


def test_the_documented_term_is_trained_with_and_its_code_is_in_the_key(config):
    Path("my_terms.py").write_text(documented("A loss term", "python"))
    config |= yaml.safe_load(documented("A loss term", "yaml"))
    model = make(config, "train").view["models/small-states"]
    assert results(model.parent)["history"][0]["my_terms:Norm/value"] > 0
    Path("my_terms.py").write_text(documented("A loss term", "python").replace("square", "abs"))
    assert plan_of(config).view["models/small-states"] != model


def test_a_copy_of_each_built_in_system_is_that_system(config):
    built_in = yaml.safe_load((ROOT / "src/semaug/settings/systems.yaml").read_text())["systems"]
    copies = [system | {"name": f"my-{system['name']}"} for system in built_in]
    view = plan_of(config | {"systems": [*copies, *(system["name"] for system in built_in)]}).view
    assert [one["name"] for one in built_in if view[f"models/{one['name']}"] != view[f"models/my-{one['name']}"]] == []


def test_a_system_starts_from_another_and_shares_its_steps(config):
    steps = {"back": {"generate": {"by": "syn/reverse", "from": "target"}}}
    steps["model"] = {"train": {"init": "syn", "data": ["real", "back"], "dropout": 0.2}}
    plan = make(config | {"systems": ["syn", {"name": "mine", "steps": steps}]}, "train")
    syn, mine = (trainings(plan)[name] for name in ("syn", "mine"))
    assert (mine.init, mine.data.pairs) == (syn.path, syn.data.pairs[:1])
    assert '"dropout": 0.2' in (mine.path / "model/model.json").read_text()


def test_a_recipe_with_its_own_teacher_trains_no_reverse_model(config):
    plan = plan_of(with_steps(config, teacher=TEACHER, back=BACK, model={"train": {"data": ["real", "back"]}}))
    assert set(trainings(plan)) == {"mine/teacher", "mine"}
    assert plan.view["models/reverse"] == trainings(plan)["mine/teacher"].path / "reverse"
    assert plan.view["synthetic"].parent == trainings(plan)["mine"].data.pairs[0]


def test_lists_in_the_config_multiply_only_the_systems_that_take_them(config):
    fixed = {"generate": {"by": "reverse", "from": "target", "hbar": 1}}
    config = with_steps(config, back=fixed, model={"train": {"data": ["real", "back"]}})
    view = plan_of(config | {"hbar": [2, 3], "samples": [1, 2]}).view
    assert {name for name in view if name.startswith("models/mine")} == {"models/mine", "models/mine-samples2"}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"teacher": TEACHER, "model": {"train": {"init": "teachr"}}}, "mine/model: unknown step 'teachr'.* 'teacher'"),
        ({"a": {"train": {"init": "b"}}, "b": {"train": {"init": "a"}}}, "circle: mine/b needs mine/a needs mine/b"),
        ({"model": {"train": {"init": "mine"}}}, "circle"),
        (
            {"teacher": {"train": {}}, "back": BACK, "m": {"train": {"data": {"back": 1}}}},
            "'teacher' has the wrong dir",
        ),
        ({"model": {"train": {"init": "reverse"}}}, "'reverse' has the wrong direction: a model from en to de"),
        ({"model": {"train": {"directions": "reverse"}}}, "'model' has the wrong direction"),
        ({"teacher": TEACHER, "back": BACK}, "'back' gives pairs, and a model is needed"),
        ({"model": {"train": {"data": ["real", "start"]}}}, "'start' gives a model, and pairs are needed"),
        ({"idle": TEACHER, "model": {"train": {}}}, "nothing uses the step 'idle'"),
        ({"model": {"trian": {}}}, "mine/model: a step is"),
        ({"model": {"train": {"consistancy": 1}}}, "nearest known key is 'consistency'"),
        ({"model": {"train": {"updates": -1}}}, "mine/model: train.updates"),
        ({"model": {"train": {"init": "start", "model": {"width": 8}}}}, "cannot change the shape"),
        ({"model": {"train": {"init": "scn"}}}, "'scn' has an SCN"),
        ({"model": {"train": {"scn": True}}}, "'scn' needs synthetic sources"),
        ({"m": {"train": {"data": ["real", "back-translated"], "scn": True}}}, "needs a second source"),
        (
            {"b": {"generate": {"by": "reverse", "from": "mono", "beam": 2, "hbar": 1}}, "m": {"choose": "b"}},
            "both sampl",
        ),
        ({"model": {"train": {"data": ["synthetic"]}}}, "needs shares"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_while_planning(config, steps, message):
    with pytest.raises(SemaugError, match=message):
        plan_of(with_steps(config, **steps))


def test_generating_from_text_that_is_not_there_is_refused_unless_it_is_optional(config):
    config["data"].pop("mono")
    back, model = {"by": "reverse", "from": "mono"}, {"train": {"init": "start", "data": {"real": 1, "back": 4}}}
    with pytest.raises(SemaugError, match=r"there is no data\.mono"):
        plan_of(with_steps(config, back={"generate": back}, model=model))
    view = plan_of(with_steps(config, back={"generate": back | {"optional": True}}, model=model)).view
    assert view["models/mine"] == plan_of(config).view["models/baseline"]


def visits(job, chunks=20):
    """How often each first source, last source and target is seen together."""
    prepared, seen = Prepared(job.prepared), Counter()
    batches = _batches(job, prepared, [0])
    for row in (row for number in range(chunks) for row in batches.chunk(number)):
        for segment in range(1, row[0, 1].max() + 1):
            ids = [side[0][side[1] == segment].tolist() for side in (row[0], row[-2], row[-1])]
            seen[tuple("<" * (one[0] == 1) + prepared.codec(0).decode(one) for one in ids)] += 1
    return seen


@pytest.fixture
def given(config):
    """Two more sources for the first training target, a new target, and a pair that gives the test set away."""
    real, test = (Path(f"{name}.de").read_text().splitlines()[0] for name in ("train", "test"))
    write_lines(
        "given.tsv", [f"one one one.\t{real}", "two two.\tzwei zwei.", f"six six six.\t{real}", f"a b c.\t{test}"]
    )
    config["data"] = {key: value for key, value in config["data"].items() if key != "mono"} | {"synthetic": "given.tsv"}
    return Path("train.en").read_text().splitlines()[0], real


def test_another_tools_pairs_take_the_place_of_samples(config, given):
    plan = make(config | {"systems": ["tagged", "scn"]}, "report")
    (source, target), jobs = given, trainings(plan)
    assert not jobs["reverse"].path.exists()
    assert Pairs(jobs["scn"].data.pairs[0]).lines.tolist() in ([1, 1, 2], [2, 1, 1])

    tagged = visits(jobs["tagged"])
    assert {one for one, _, other in tagged if other == target} == {source, "<one one one.", "<six six six."}
    assert tagged["<two two.", "<two two.", "zwei zwei."] == tagged.total() / 3  # half a share, as half its corpus
    assert not any("a b c" in one for one, _, _ in tagged)
    paired = {(one, second) for one, second, other in visits(jobs["scn"]) if other == target}
    assert paired == {(source, "one one one."), (source, "six six six.")}


def test_a_few_pairs_without_a_training_target_get_no_more_visits_than_the_others(config, given):
    targets = Path("train.de").read_text().splitlines()
    write_lines("given.tsv", ["two two.\tzwei zwei.", *(f"one one one one.\t{target}" for target in targets)])
    seen = visits(trainings(make(config | {"systems": ["syn"]}, "train"))["syn"])
    assert seen["two two.", "two two.", "zwei zwei."] == seen.total() / 121


def test_a_variation_can_put_a_step_first_and_later_steps_go_on_with_its_rate(config):
    steps = {
        "model": {"train": {"init": "first"}},
        "first": {"train": {"optimizer": "adam", "lr": 0.0005, "updates": 99}},
    }
    jobs = trainings(plan_of(config | {"systems": [{"name": "mine", "base": "baseline", "steps": steps}]}))
    first, last = jobs["mine/first"].training, jobs["mine"].training
    assert (last.lr, last.warmup, last.optimizer, last.updates) == (0.0005, first.warmup, first.optimizer, 2)


def test_one_model_is_never_counted_as_several_seeds(config):
    with pytest.raises(SemaugError, match="all seeds give one model"):
        plan_of(with_steps(config, model={"train": {"seed": 1}}) | {"seeds": [1, 2]})


def test_a_teacher_with_min_p_and_two_students_run(config):
    steps = {
        "teacher": {"train": {"directions": "both", "consistency": 2.5}},
        "back": {"generate": {"by": "teacher", "from": "mono", "hbar": 2.5, "min_p": 0.03, "samples": 3}},
        "student": {"train": {"init": "teacher", "data": {"real": 0.2, "back": 0.8}, "consistency": 2.5}},
        "model": {"train": {"init": "student", "updates": 3}},
    }
    assert results(make(with_steps(config, **steps), "train").targets["train"][0])["all_updates"] == 7


def test_shares_are_those_of_the_visits(config, given):
    plan = make(with_steps(config, model={"train": {"data": {"real": 1, "synthetic": 3}}}), "train")
    seen = visits(trainings(plan)["mine"])
    synthetic = sum(count for (one, _, _), count in seen.items() if one in ("one one one.", "two two.", "six six six."))
    assert synthetic / seen.total() == pytest.approx(0.75, abs=0.01)


def test_the_scn_refuses_pairs_that_give_it_no_second_source(config, given):
    write_lines("given.tsv", ["two two.\tzwei zwei."])
    with pytest.raises(SemaugError, match="no synthetic pair has a training target"):
        make(config | {"systems": ["scn"]}, "train")


def test_custom_settings_enter_no_key(config):
    assert plan_of(config | {"custom": {"anything": [True]}}).jobs == plan_of(config).jobs
