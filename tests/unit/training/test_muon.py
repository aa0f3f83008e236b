"""Muon, the linear schedule and SimCut, against plain computations."""

import pytest
import torch
from latent_toys import SIDES, TRAINING, batch_for
from latent_toys import network as any_network
from toys import network

from semaug.models.rows import Rows
from semaug.settings import training as settings
from semaug.settings.config import parse_config
from semaug.settings.objective import Objective
from semaug.text.codec import EOS
from semaug.training.objective import Loss
from semaug.training.optimizers import Muon

MINIMAL = {"source": "en", "target": "de", "data": {"train": "a", "valid": "b", "test": "c"}}


def test_muon_is_torchs_own_on_each_block_and_adam_on_the_rest(monkeypatch):
    monkeypatch.setattr("semaug.training.optimizers.has_bfloat16", lambda _: True)  # as torch's always is
    named = dict(network().named_parameters())
    for parameter in named.values():
        parameter.grad = torch.zeros_like(parameter)
    fused, tall = "encoder.0.attention.query_key_value.weight", "decoder.1.feed_forward.inner.weight"
    ours = [
        *named[fused].detach().chunk(3),
        named[tall].detach(),
        named["target_embedding"].detach(),
        named["encoder_norm.weight"].detach(),
    ]
    gradients = [
        *named[fused].grad.chunk(3),
        named[tall].grad,
        named["target_embedding"].grad,
        named["encoder_norm.weight"].grad,
    ]
    before = [weight.clone() for weight in ours]
    theirs = [weight.clone().requires_grad_() for weight in ours]
    references = [
        torch.optim.Muon(theirs[:4], 0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(
            [{"params": theirs[4:5]}, {"params": theirs[5:], "weight_decay": 0}], 0.01, (0.9, 0.98), weight_decay=0.5
        ),
    ]
    muon = Muon(settings.Muon(weight_decay=0.5), named, torch.tensor(0.01), capturable=False)
    for _ in range(3):
        for gradient, reference in zip(gradients, theirs, strict=True):
            reference.grad = gradient.normal_() / 2
        muon.step(torch.tensor(2.0), torch.tensor(0.0))
        for reference in references:
            reference.step()
    for start, one, other in zip(before, ours, theirs, strict=True):
        assert (one - other).norm() < 0.05 * (other - start).norm()


def test_the_decay_falls_as_the_corpus_grows_unless_it_is_given():
    assert [settings.Muon().for_corpus(0.01, epoch).weight_decay for epoch in (5, 100, 1000)] == [1, 0.5, 0.05]
    assert settings.Muon(weight_decay=0).for_corpus(0.01, 5).weight_decay == 0


def test_the_linear_schedule_peaks_after_its_warm_up_and_ends_near_zero():
    training = TRAINING.model_copy(update={"updates": 104, "warmup": 5, "lr": 1})
    rates = [settings.Linear().rate(training, update, earlier=999) for update in (1, 5, 55, 104)]
    assert rates == pytest.approx([0.2, 1, 0.5, 0.01])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"model": {"preset": "demo"}}, [("muon", "linear", 0.01), ("muon", "linear", 0.007)]),
        ({"model": {"preset": "demo"}, "train": {"optimizer": "adam"}}, [("adam", "inverse_sqrt", 0.005)] * 2),
        ({"model": {"preset": "small"}}, [("adam", "inverse_sqrt", 0.0007)] * 2),
        (
            {"model": {"preset": "tiny"}, "train": {"lr": 1, "optimizer": {"weight_decay": 0}}},
            [("muon", "linear", 1)] * 2,
        ),
        (
            {"model": {"preset": "demo"}, "finetune": {"optimizer": "adam"}},
            [("muon", "linear", 0.01), ("adam", "inverse_sqrt", 0.005)],
        ),
    ],
)
def test_the_schedule_and_the_rate_follow_the_optimiser(given, expected):
    config = parse_config(MINIMAL | given)
    assert [
        (one.optimizer.name, one.schedule.name, round(one.lr, 9)) for one in (config.train, config.finetune)
    ] == expected


def test_simcut_adds_the_kl_to_a_pass_with_zeroed_embeddings():
    model = any_network("transformer", None)
    batch = torch.from_numpy(batch_for(model, SIDES[1:]))
    source, target = Rows.of(batch[:, 0]), Rows.of(batch[:, 1])
    plain, cutting = (Loss.of(Objective(simcut=weight), TRAINING, model.architecture, 0) for weight in (0, 3))
    word = int(source.tokens[0, 0])
    noise = 1 - 9.0 * torch.cat([(rows.tokens == word) | (rows.tokens == EOS) for rows in (source, target)], 1)

    def log_probabilities(table):
        with torch.no_grad():
            whole, model.target_embedding.data = model.target_embedding.data, table
            states = model.forward(model.encode(source), source, target).states
            model.target_embedding.data = whole
            return (states @ whole.T).log_softmax(-1)[target.segments > 0]

    table = model.target_embedding.data
    clean, cut = log_probabilities(table), log_probabilities(table.index_fill(0, torch.tensor(word), 0))
    kl = (clean.exp() * (clean - cut)).sum()
    added = cutting(model, batch, noise, torch.tensor([3.0]))[0] - plain(model, batch, noise[:, :0], torch.zeros(0))[0]
    assert kl > 0.01
    assert float(added.detach()) == pytest.approx(3 * float(kl), rel=1e-3)


def test_the_scn_trains_with_adam_since_muon_would_not_shut_its_gate_against_the_noise():
    named = dict(network(scn=True).named_parameters())
    for parameter in named.values():
        parameter.grad = torch.zeros_like(parameter)
    state = Muon(settings.Muon(weight_decay=0.5), named, torch.tensor(0.01), capturable=False).state()
    assert "exp_avg.scn.gate_z.weight" in state
    assert "exp_avg.decoder.1.feed_forward.inner.weight" not in state
