"""Objectives, terms, optimisers and schedules, from their settings on."""

import pytest
import torch
from latent_toys import OWN_TERM, SIDES, TRAINING, batch_for, network
from torch.nn.functional import cross_entropy

from semaug import SemaugError
from semaug.models.rows import Rows
from semaug.settings.objective import Objective
from semaug.settings.section import validated
from semaug.settings.training import Engine, Training
from semaug.training.objective import Loss
from semaug.training.optimizers import OPTIMIZERS
from semaug.training.step import Setup, Step, Update
from semaug.training.terms import adapted

SPELT = {"adam": "adam", "muon": {"name": "muon", "weight_decay": 0.5}}
OWN = {"terms": {"my_terms:Norm": 0.1}}


@pytest.fixture
def file(here):
    (here / "my_terms.py").write_text(OWN_TERM)
    return here / "my_terms.py"


def training(**settings):
    return validated(Training, TRAINING.model_dump() | settings)


def loss_of(model, earlier=0, **objective):
    return Loss.of(validated(Objective, objective), TRAINING, model.architecture, earlier)


def value(loss, model, batch, call=None):
    noise = torch.zeros(len(batch), sum(loss.noise_sizes(model, batch.shape[-1])))
    return (call or loss)(model, batch, noise, torch.tensor(loss.weights(99)))[0]


def test_weights_rise_over_a_share_of_the_run_and_beta_goes_on_from_earlier_runs():
    model = network("transformer", "sent", scn=True)
    loss = loss_of(model, earlier=10, scn=True, gamma=2, lambda1=0.9)
    assert (loss.views, loss.named(loss.weights(5))) == ((0.9, 0.5), {"gamma": 1, "beta": 0.75})
    kept = adapted(model.architecture, Objective(), TRAINING)
    assert adapted(kept, Objective(), training(updates=999)).kl_anneal == 20
    plain = loss_of(network("transformer", None), consistency=2)
    assert (plain.views, plain.consistency, plain.named([])) == ((0.5, 0.5), 2, {"gamma": 0})


def test_without_its_objective_an_scn_is_trained_as_it_translates():
    model = network("transformer", None, scn=True)
    batch = torch.from_numpy(batch_for(model, SIDES[1:]))
    source, target = Rows.of(batch[:, 0]), Rows.of(batch[:, 1])
    logits = model.forward(model.read(source, model.slots(16)), source, target).states @ model.target_embedding.T
    real = target.segments > 0
    expected = cross_entropy(logits[real], target.tokens[real], reduction="sum", label_smoothing=0.1)
    torch.testing.assert_close(value(loss_of(model), model, batch), expected)


@pytest.mark.parametrize("consistency", [0, 1])
def test_a_users_term_adds_its_weighted_value_and_compiles(file, consistency):
    model = network("transformer", None)
    batch = torch.from_numpy(batch_for(model, SIDES[1:]))
    source, target = Rows.of(batch[:, 0]), Rows.of(batch[:, 1])
    norm = model.forward(model.encode(source), source, target).states[target.segments > 0].square().mean(-1).sum()
    loss = loss_of(model, consistency=consistency, **OWN)
    compiled = torch.compile(loss.__call__, fullgraph=True, dynamic=False, backend="eager")
    torch.testing.assert_close(value(loss, model, batch, compiled), value(loss_of(model), model, batch) + 0.1 * norm)


def test_a_terms_code_is_in_the_key_and_may_not_change_after_planning(file):
    planned = Objective(**OWN)
    file.write_text(OWN_TERM.replace("square", "abs"))
    saved = Objective.model_validate_json(planned.model_dump_json())
    assert saved.model_dump(context="key") == planned.model_dump(context="key")
    assert saved.model_dump(context="key") != Objective(**OWN).model_dump(context="key")
    with pytest.raises(SemaugError, match=r"my_terms\.py has changed"):
        Loss.of(saved, TRAINING, network("lstm", None).architecture, 0)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ({"gamma": 0}, "'gamma' belongs to the scn"),
        ({"scn": True, "lambda1": 0, "lambda2": 0}, "both 0"),
        ({"terms": {"absent:Norm": 1}}, r"terms: .*needs absent\.py"),
        ({"terms": {"my_terms:Nrom": 1}}, "defines no Nrom"),
        ({"terms": {"my_terms.py": 1}}, "module:class"),
        ({"terms": {"my_terms:Norm": -1}}, "weight: input should be greater"),
    ],
)
def test_a_mistake_in_an_objective_is_named_when_it_is_read(file, objective, message):
    with pytest.raises(SemaugError, match=message):
        validated(Objective, objective)


def test_components_are_given_by_name_or_with_settings_and_only_a_change_is_in_the_key():
    spelt = training(optimizer={"name": "adam", "eps": "1e-9"}, schedule="inverse_sqrt")
    for same in (spelt, training(optimizer="adam"), Training.model_validate_json(spelt.model_dump_json())):
        assert not {"optimizer", "schedule"} & same.model_dump(context="key").keys()
    assert training(optimizer={"name": "adam", "betas": [0.9, 0.98]}).model_dump(context="key")["optimizer"][
        "betas"
    ] == (0.9, 0.98)
    with pytest.raises(SemaugError, match=r"optimizer: .*'adam', 'muon'"):
        training(optimizer="sgd")


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimiser_clips_skips_and_keeps_its_state_in_place(name):
    def stepper():
        model = network("transformer", None)
        return Step(model, Setup(Loss(0), training(optimizer=SPELT[name], clip_norm=1e-3), torch.float32, Engine()))

    def apply(step, factor):
        step.accumulate(Update(batch_for(step.network, SIDES[1:]), 0, (1,)))
        step.gradients.mul_(factor)
        step._rate.fill_(0.01)
        step._apply()

    plain, disturbed = stepper(), stepper()
    live = disturbed.state()
    for factor in (1, 1):
        apply(plain, factor)
    for factor in (64, torch.nan, torch.inf, 1):
        apply(disturbed, factor)
    assert not torch.equal(live["weights.target_embedding"], stepper().network.target_embedding)
    assert live.pop("skipped") == 2
    del live["totals"]
    torch.testing.assert_close(live, {key: plain.state()[key] for key in live}, atol=0, rtol=0)
