"""The LSTM, SENT and SDEC."""

import math

import numpy as np
import pytest
import torch
from latent_toys import LATENT, META, SIDES, TRAINING, K, batch_for, latent_models, logits_of, loss_for, network, rows
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cross_entropy, softplus
from toys import NO_TEXT, learn_codec, sentences

from semaug import SemaugError, load
from semaug.data.batches import Batches, Part
from semaug.data.buckets import by_length
from semaug.data.ragged import Ragged
from semaug.decoding import stepper as stepper_module
from semaug.decoding.batching import decode, one_a_row
from semaug.decoding.beam import BeamSearch
from semaug.decoding.stepper import Stepper
from semaug.decoding.translator import Translator
from semaug.models.folder import Model
from semaug.ops.gate import choose
from semaug.ops.noise import branch, keys_of, mix, normals
from semaug.settings.decoding import Sample
from semaug.settings.training import Engine
from semaug.text.codec import BOS, EOS, PAD, UNK
from semaug.training.step import Setup, Step, Update
from semaug.training.terms import LatentKL

all_models = pytest.mark.parametrize(("kind", "latent"), [("lstm", None), *LATENT])
richest = pytest.mark.parametrize("kind", ["transformer", "lstm"])  # each with SDEC and the SCN


@pytest.fixture(autouse=True)
def short_outputs(monkeypatch):
    monkeypatch.setattr(stepper_module, "EXTRA_LENGTH", 4)


def noise_for(model, target):
    return torch.randn(len(target.tokens), *model.noise_shape(target.tokens.shape[1]))


def total(model, sides, beta=1.0, forward=None, free_nats=0):
    model.architecture = model.architecture.model_copy(update={"free_nats": free_nats})
    loss, device = loss_for(model), model.device
    batch = torch.from_numpy(batch_for(model, sides)).to(device)
    noise = torch.full((len(batch), sum(loss.noise_sizes(model, batch.shape[-1]))), 0.4, device=device)
    return (forward or loss)(model, batch, noise, torch.tensor([0.5, beta] if model.scn else [beta], device=device))[0]


def gradients(value, model):
    return torch.autograd.grad(value, list(model.parameters()))


def test_sdec_and_its_gradients_are_the_equations_written_out():
    model = network("lstm", "sdec", encoder_layers=1, decoder_layers=1)
    x, y, decoder = [5, 9, 4, EOS], [7, 11, 6, 8, EOS], model.decoder
    e = model.target_embedding * math.sqrt(8)

    def lstm(cell, x, h, c):
        i, f, o, g = cell.gates(torch.cat([x, h])).chunk(4)
        c = (f + 1).sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c

    def run(cell, inputs):
        states = [(torch.zeros(8), torch.zeros(8))]
        for x in inputs:
            states.append(lstm(cell, x, *states[-1]))
        return torch.stack([h for h, _ in states[1:]])

    def both_ways(layer, inputs):
        return torch.cat([run(layer.left_to_right, inputs), run(layer.right_to_left, inputs.flip(0)).flip(0)], 1)

    def g(head, *inputs):
        one, other = head.inner(torch.cat(inputs)).tanh().chunk(2)
        return Normal(head.mean(one), softplus(head.sigma(other)) + 1e-4)

    h, b = both_ways(model.encoder[0], e[x]), both_ways(model.target_encoder, e[y].detach())
    r = run(model.look_ahead, e[y].detach().flip(0)).flip(0)
    p, q = g(model.sentence_latent.prior, h.mean(0)), g(model.sentence_latent.posterior, h.mean(0).detach(), b.mean(0))
    z, expected = model.sentence_latent.summary(q.loc + 0.4 * q.scale).tanh(), 0.3 * kl_divergence(q, p).sum()
    t, (s, c) = torch.zeros(16), model.bridge(h[-1]).tanh().chunk(2)
    for i, previous in enumerate([BOS, *y[:-1]]):
        context = torch.cat([t, z, e[previous]])
        p, residual = g(model.word_latent.prior, context), g(model.word_latent.posterior, context.detach(), r[i])
        q = Normal(p.loc + residual.loc, residual.scale)
        z = q.loc + 0.4 * q.scale
        s, c = lstm(decoder.cells[0], torch.cat([e[previous], t]), s, c)
        a = decoder.score((decoder.query(s) + model.key(h)).tanh())[:, 0].softmax(0) @ h
        t = decoder.combine(torch.cat([s, a, z])).tanh()
        expected = expected + cross_entropy(model.output_layer(t), torch.tensor(y[i])) + 0.3 * kl_divergence(q, p).sum()
    found = total(model, [Ragged.of([x[:-1]]), Ragged.of([y[:-1]])], beta=0.3)
    torch.testing.assert_close(*((one, gradients(one, model)) for one in (found, expected)), atol=1e-4, rtol=1e-4)


@all_models
@pytest.mark.parametrize("scn", [False, True])
def test_a_batch_costs_what_its_sentences_cost_alone(kind, latent, scn):
    model, sides = network(kind, latent, scn=scn), SIDES if scn else SIDES[1:]
    alone = sum(total(model, [side.take(np.array([i])) for side in sides], free_nats=2) for i in range(5))
    torch.testing.assert_close(total(model, sides, free_nats=2), alone)


@latent_models
def test_later_words_reach_the_posterior_and_neither_prior_nor_logits(kind, latent):
    model, source = network(kind, latent), rows([5, 6, 7])
    one, other = rows([8, 9, 10, 11]), rows([8, 9, 12, 13])
    states, noise = model.encode(source), noise_for(model, one)
    a, b = (model.forward(states, source, target, noise, infer=False) for target in (one, other))
    assert torch.equal(a.states[:, :3], b.states[:, :3])
    assert not torch.allclose(a.states[:, 3], b.states[:, 3])
    assert torch.equal(a.sentence.z, b.sentence.z)
    if latent == "sdec":
        assert all(torch.equal(x[:, :3], y[:, :3]) for x, y in zip(a.words.prior, b.words.prior, strict=True))
        ahead = [model.encode_target(rows(ids))[1][0, 2] for ids in ([8, 9, 10, 11], [4, 5, 10, 11], [8, 9, 12, 11])]
        assert [torch.equal(ahead[0], r) for r in ahead[1:]] == [True, False]  # rᵢ covers yᵢ, and nothing before
    a, b = (model.forward(states, source, target, noise, infer=True) for target in (one, other))
    assert not torch.allclose(a.sentence.posterior.mean[:, 1], b.sentence.posterior.mean[:, 1])


@latent_models
def test_the_sentences_posterior_sends_no_gradient_to_the_encoder_or_the_embeddings(kind, latent):
    model, source, target = network(kind, latent), rows([5, 6, 7]), rows([8, 9])
    posterior = model.forward(model.encode(source), source, target, None, infer=True).sentence.posterior
    (posterior.mean + posterior.sigma).sum().backward()
    reached = {name.split(".")[0] for name, parameter in model.named_parameters() if parameter.grad is not None}
    assert reached == {"sentence_latent", "target_encoder"}


@richest
def test_a_posterior_without_a_residual_and_with_the_priors_sigma_has_no_kl(kind):
    model, source, target = network(kind, "sdec").requires_grad_(False), rows([5, 6, 7]), rows([8, 9])
    latent = model.word_latent
    for layer in (latent.posterior.mean, latent.posterior.sigma, latent.prior.sigma):
        layer.weight.zero_()
    words = model.forward(model.encode(source), source, target, noise_for(model, target), infer=True).words
    assert words.prior.mean.abs().min() > 0
    assert not words.kl().any()


def test_beta_rises_over_both_runs_and_free_nats_are_not_charged():
    assert [LatentKL(1, 10).weight_at(update) for update in (0, 5, 10, 99)] == [0, 0.5, 1, 1]
    assert LatentKL(1, 10, earlier=4).weight_at(1) == 0.5
    model = network("lstm", "sent")
    nll, charged, free, all_free = (
        total(model, SIDES[1:], b, free_nats=n) for b, n in ((0, 0), (1, 0), (1, 0.001), (1, 999))
    )
    assert (charged - free).item() == pytest.approx(5 * 0.001, abs=1e-4)
    assert all_free == nll < free


@all_models
@pytest.mark.parametrize("drawn", [False, True])
def test_cached_decoding_equals_teacher_forcing(kind, latent, drawn):
    model = network(kind, latent, scn=True).requires_grad_(False)
    model.output.weight[EOS] *= 2  # so that sentences end, and leave the batch, at different steps
    lines = np.arange(5)
    translator = Translator(Model(model, NO_TEXT, NO_TEXT, 63))
    groups = translator.generate_ids(SIDES[0], lines, Sample(hbar=0, samples=2), draw_latents=drawn)
    if not drawn:
        groups = [a + b for a, b in zip(groups, decode(model, SIDES[0], BeamSearch(3, 1, 3)), strict=True)]
    for ids, group, keys in zip(SIDES[0].tolist(), groups, branch(keys_of(1, torch.tensor(lines)), 5), strict=True):
        for one, key in zip(group, keys, strict=False):
            source, target = rows(ids), rows(one.ids)
            length = target.tokens.shape[1]
            numbers = torch.tensor([0] * model.slots(length) + list(range(1, length + 1)))
            noise = normals(mix(key + numbers), K)[None] if drawn else None
            logits = logits_of(model, model.forward(model.read(source, 2), source, target, noise, False).states)[
                0, :, :20
            ]
            logits[:, [PAD, BOS, UNK]] = logits[0, EOS] = -math.inf
            steps = -cross_entropy(logits, target.tokens[0], reduction="none")[: one.steps]
            assert one.log_probability == pytest.approx(float(steps.sum()), abs=1e-3)


@pytest.fixture
def texts():
    codec = learn_codec("en", ["a b c d e f g h"])
    return lambda *shape: Translator(Model(network(*shape, types=len(codec)), codec, codec, 15))


@latent_models
def test_translating_draws_nothing_and_runs_no_inference_network(texts, kind, latent):
    translator, lines = texts(kind, latent), ["a b c", "d e"]
    expected = translator.translate(lines)
    for name, parameter in translator.model.network.named_parameters():
        if any(part in name for part in ("posterior", "target_encoder", "look_ahead")):
            parameter.data.fill_(math.nan)
    torch.manual_seed(99)
    assert translator.translate(lines) == expected
    assert translator.sample(lines, math.inf, 1, seed=1) == translator.sample(lines, math.inf, 1, seed=2)


@latent_models
def test_a_variant_depends_on_its_seed_line_and_number_alone(texts, kind, latent):
    translator, lines = texts(kind, latent), ["a b c", "", "d e f g h a b", "a b c"]
    many = translator.variants(lines, 8, seed=3)
    assert translator.variants(lines[2:], 2, seed=3, first_line=3) == [group[:2] for group in many[2:]]
    assert many[1] == [""] * 8
    assert many[0] != many[3]
    assert many != translator.variants(lines, 8, seed=4)


def test_variants_need_latents_and_a_sensible_number(texts):
    with pytest.raises(SemaugError, match="need a model with latents"):
        texts("lstm", None).variants(["a"])
    with pytest.raises(SemaugError, match="variants: input should be greater"):
        texts("lstm", "sent").variants(["a"], 0)


def test_keyed_noise_is_standard_normal():
    noise = normals(branch(keys_of(1, torch.arange(100)), 10), 200).flatten(0, 1)
    levels = torch.tensor([0.001, 0.1, 0.5, 0.9, 0.999])
    torch.testing.assert_close(noise.quantile(levels), Normal(0, 1).icdf(levels), atol=0.06, rtol=0)
    assert (noise.T.corrcoef() - torch.eye(200)).abs().max() < 0.16


@all_models
def test_its_folder_comes_back_whole(texts, tmp_path, kind, latent):
    translator = texts(kind, latent)
    translator.model.save(tmp_path)
    assert load(tmp_path, "cpu").sample(["a b c"], 0) == translator.sample(["a b c"], 0)


def test_batches_by_length_hold_each_pair_once_with_little_padding_and_resume():
    lengths = np.random.default_rng(0).integers(1, 60, 3000)
    source, target = sentences(lengths), sentences(np.maximum(1, lengths - 1), seed=1)
    batches = Batches([Part(source, target)], 8, 64, (1,))
    stream, found, room, history = by_length(batches), [], 0, []
    while (item := next(stream))[1][0] == 0:
        batch = item[0]
        assert batch[:, 0, 0].size <= 512
        assert np.array_equal(batch[:, :, 2], np.arange(batch.shape[-1]) * batch[:, :, 1])
        found += [[side[0, side[1] > 0].tolist() for side in row] for row in batch if row.any()]
        room += batch[:, 0, 0].size
        history.append(item)
    assert sorted(found) == sorted(
        [[*x, EOS], [*y, EOS]] for x, y in zip(source.tolist(), target.tolist(), strict=True)
    )
    assert (lengths + 1).sum() > 0.92 * room
    assert len({batch.shape for batch, _ in history}) <= 32
    assert np.array_equal(next(by_length(batches, history[6][1]))[0], history[7][0])


def accumulated(kind, dtype=torch.float32, **engine):
    model = network(kind, "sdec", scn=True)
    step = Step(model, Setup(loss_for(model), TRAINING, dtype, Engine(**engine)))
    for sides in (SIDES, [side.take(np.array([0, 4])) for side in SIDES]):  # of two shapes
        step.accumulate(Update(batch_for(model, sides), 0, (5,), [0.5, 0.5]))
    return step.gradients


@richest
def test_gradients_depend_little_on_micro_batches_or_precision(kind):
    whole = accumulated(kind)
    torch.testing.assert_close(accumulated(kind, micro_tokens=20), whole)
    assert 0 < (accumulated(kind, torch.bfloat16) - whole).norm() < 0.1 * whole.norm()


@richest
def test_training_and_decoding_steps_never_wait_for_the_host(kind):
    model = network(kind, "sdec", scn=True, dropout=0.1).to(META).train()
    short = [sentences([2], 20)] * 3
    assert all(grad.is_meta for grad in gradients(total(model, short), model))
    stepper = Stepper(model.eval(), one_a_row(short[0], META), 3)
    stepper.decoding.keys = tokens = torch.full((1, 3), BOS, device=META)
    for _ in range(2):
        tokens = choose(stepper.step(tokens), torch.rand(tokens.shape, device=META), 2.5).token
        stepper.decoding.reorder(tokens % 3)
    assert tokens.shape == (1, 3)


@richest
def test_training_and_decoding_steps_compile_without_a_break(kind):
    model, short = network(kind, "sdec", encoder_layers=1, decoder_layers=1).train(), [sentences([1], 20)] * 2
    options = {"fullgraph": True, "dynamic": False, "backend": "aot_eager"}
    torch.compiler.reset()
    eager, traced = (total(model, short, forward=f) for f in (None, torch.compile(loss_for(model).__call__, **options)))
    torch.testing.assert_close((traced, gradients(traced, model)), (eager, gradients(eager, model)))

    one, other = (Stepper(model.eval().requires_grad_(False), rows([5]), 2) for _ in range(2))
    one.decoding.keys = other.decoding.keys = tokens = torch.tensor([[BOS, BOS + 1]])
    torch.testing.assert_close(torch.compile(one.step, **options)(tokens), other.step(tokens))
