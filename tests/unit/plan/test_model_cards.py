"""What a model's card says."""

from toys import make, toy_config

from semaug.plan.model_cards import cards
from semaug.store.records import record


def test_a_card_has_languages_data_recipe_and_the_scores_that_exist_but_no_paths(here):
    brief = {"updates": 1, "batch_tokens": 64}
    config = toy_config(here, systems=["syn"], samples=1, train=brief, finetune=brief, decode={"beam": 1})
    for side in ("en", "de"):
        (here / f"train.{side}").rename(here / f"<b>news.{side}")
    config["data"]["train"] = str(here / "<b>news")
    plan = make(config, "report")
    found, [run] = cards(plan, {path for path in plan.jobs if path.exists()}), plan.runs
    card, scores = found["models/syn"], record(next(iter(run.evaluated.values()))).results
    assert found.keys() == {"models/syn", "models/best", "models/reverse"}
    assert found["models/best"] == card
    assert "# syn: en → de" in card
    assert "# reverse: de → en" in found["models/reverse"]
    assert r"Parallel text: \<b\>news." in card
    assert f"BLEU {scores['bleu']:.1f} `{scores['bleu_signature']}`" in card
    assert "Generated: " in card
    assert str(here) not in card
    assert "results/" not in card
    assert "not been scored" in cards(plan, {run.model})["models/syn"]
