"""Modifiers, and how training mixes them in."""

from itertools import islice
from random import Random

import numpy as np
import pytest
from toys import make, toy_config

import semaug
from semaug.data.batches import Batches
from semaug.data.mixture import parts
from semaug.data.modifying import Modifying
from semaug.data.prepared import Prepared
from semaug.settings.modifiers import NONE, Modifiers
from semaug.text.lexicon import lexicon
from semaug.text.modifiers import MODIFIERS, Context
from semaug.text.parallel import pool_of
from semaug.text.placeholders import MARK

PAIR = ["Tom likes the big street.", "Tom mag die große Straße."]
CONTEXT = Context(("en", "de"), {"street": "Straße"}, 8)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("capitals", ["TOM LIKES THE BIG STREET.", "TOM MAG DIE GROẞE STRAẞE."]),
        ("title_case", ["Tom Likes The Big Street.", PAIR[1]]),
        ("lowercase", ["tom likes the big street.", PAIR[1]]),
        ("unpunctuated", [PAIR[0][:-1], PAIR[1][:-1]]),
    ],
)
def test_a_modifier_changes_the_sides_that_it_should(name, expected):
    assert MODIFIERS[name](PAIR, CONTEXT, Random(0)) == expected


def test_typos_are_in_the_source_alone():
    changed = [MODIFIERS["typos"](PAIR, CONTEXT, Random(seed)) for seed in range(30)]
    assert {target for _, target in changed} == {PAIR[1]}
    assert {len(source) - len(PAIR[0]) for source, _ in changed} == {-1, 0, 1}


def test_a_placeholder_stands_for_the_same_word_on_both_sides():
    changed = [MODIFIERS["spans"](PAIR, CONTEXT, Random(seed)) for seed in range(60)]
    for source, target in changed:
        assert sorted(MARK.findall(source)) == sorted(set(MARK.findall(target))) != []
        assert ("Tom" in source, "street" in source) == ("Tom" in target, "Straße" in target)
    assert {("Tom" in source, "street" in source) for source, _ in changed} >= {(False, True), (True, False)}
    assert MODIFIERS["spans"](PAIR, CONTEXT._replace(placeholders=0), Random(0)) == PAIR


def test_the_lexicon_has_the_words_that_occur_together_in_any_script():
    pairs = [
        (f"{a}{b}", f"{x} {y}")
        for a, x in (("汤姆", "Tom"), ("老师", "teachers"))
        for b, y in (("喜欢", "like"), ("知道", "know"))
    ]
    assert lexicon(pairs * 3).items() >= {"汤姆": "Tom", "喜欢": "like", "老师": "teachers"}.items()


@pytest.fixture
def prepared(here):
    return Prepared(make(toy_config(here, 600), "prepare").targets["prepare"][0].resolve())


def stream(prepared, shares, position=(0, 0), **options):
    modify = Modifying(prepared.folder, shares, 8, 63, **options)
    return list(
        islice(Batches(parts(prepared, 0, [], None, 1, False), 20, 64, (1,), modify=modify).stream(position), 9)
    )


def test_the_modified_stream_resumes_exactly_and_is_the_same_from_other_processes(prepared):
    shares = Modifiers(spans=0.3, typos=0.3)
    whole = stream(prepared, shares)
    with pool_of(1) as mapping:
        resumed = stream(prepared, shares, whole[3][1], map=mapping)
    assert all(np.array_equal(a, b) for (a, _), (b, _) in zip(whole[4:], resumed, strict=False))


@pytest.mark.parametrize("share", [0, 0.25])
def test_a_modifier_changes_its_share_of_the_pairs(prepared, share):
    rows = np.concatenate([batch for batch, _ in stream(prepared, NONE.model_copy(update={"spans": share}))])
    tokens, segments = rows[:, 0, 0], rows[:, 0, 1]
    row, _ = marked = np.nonzero(tokens >= len(prepared.codec(0)))
    assert len(set(zip(row, segments[marked], strict=True))) / segments.max(1).sum() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(("modifiers", "placeholders"), [({}, 8), ("none", 0)])
def test_a_model_records_its_placeholders_and_what_it_saw_of_each_side(here, modifiers, placeholders):
    config = toy_config(here, systems=["baseline"], directions="both")
    config["train"]["modifiers"] = modifiers
    plan = make(config, "train")
    prepared, start = Prepared(plan.targets["prepare"][0]), plan.jobs[plan.targets["train"][0]].init
    for side, folder in enumerate([plan.targets["train"][0] / "model", start / "reverse"]):
        model = semaug.load(folder, "cpu").model
        assert (model.network.placeholders, model.seen.longest) == (placeholders, prepared.train(side).lengths.max())
        assert ("ü" in model.seen.characters, "x" in model.seen.characters) == (side == 1, side == 0)
