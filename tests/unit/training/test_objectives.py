import pytest
import torch
from latent_toys import TRAINING
from torch.distributions import Normal, kl_divergence
from torch.nn import functional
from toys import network, packed, sentences

from semaug.data.packing import pack
from semaug.decoding.batching import one_a_row
from semaug.ops import cross_entropy as loss_module
from semaug.ops.cross_entropy import cross_entropy
from semaug.settings.training import Engine
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step, Update
from semaug.training.terms import SemanticKL

PLAIN = Loss(0.1)
SCN = Loss(0.1, (0.7, 0.3), [SemanticKL(1, 10)])
both = pytest.mark.parametrize(
    ("loss", "sides"), [(PLAIN, 2), (SCN, 3), (Loss(0.1, (0.5, 0.5), consistency=1), 2)], ids=["plain", "scn", "rdrop"]
)


def call(loss, model, rows, gamma=1.0, noise=0.0, forward=None):
    device = model.target_embedding.device
    batch = torch.from_numpy(rows).to(device)
    epsilon = torch.zeros(len(batch), sum(loss.noise_sizes(model, batch.shape[-1])), device=device) + noise
    total, means = (forward or loss)(model, batch, epsilon, torch.tensor([gamma], device=device))
    return total, dict(zip(loss.statistics, means, strict=True))


def gradients(total, model):
    return torch.autograd.grad(total, list(model.parameters()))


def test_the_sliced_loss_and_its_gradients_are_those_of_plain_cross_entropy(monkeypatch):
    monkeypatch.setattr(loss_module, "MIN_SLICE_TOKENS", 7)
    monkeypatch.setattr(loss_module, "SLICE_LOGITS", {"cpu": 1})
    torch.manual_seed(0)
    states, embedding = torch.randn(30, 8, requires_grad=True), torch.randn(64, 8, requires_grad=True)
    targets, weights = torch.randint(64, (30,)), torch.rand(30).round(decimals=1)
    ours, nll = cross_entropy(states, embedding, targets, weights, 0.1)
    logits = states @ embedding.T
    plain = functional.cross_entropy(logits, targets, label_smoothing=0.1, reduction="none") @ weights
    torch.testing.assert_close((ours, nll), (plain, functional.cross_entropy(logits, targets, reduction="none")))
    torch.testing.assert_close(*(torch.autograd.grad(3 * total, (states, embedding)) for total in (ours, plain)))


def test_r_drop_and_an_output_bias_have_the_gradients_of_their_plain_forms(monkeypatch):
    monkeypatch.setattr(loss_module, "MIN_SLICE_TOKENS", 8)
    monkeypatch.setattr(loss_module, "SLICE_LOGITS", {"cpu": 1})
    torch.manual_seed(0)
    leaves = states, embedding, bias = [torch.randn(*shape, requires_grad=True) for shape in ((30, 8), (64, 8), (64,))]
    targets, real = torch.randint(64, (15,)).repeat(2), (torch.rand(15) > 0.2).float()
    weights = torch.cat([0.7 * real, 0.3 * real])
    logits = states @ embedding.T + bias
    p, q = (torch.distributions.Categorical(logits=half) for half in logits.chunk(2))
    for consistency in (0, 1.5):
        plain = functional.cross_entropy(logits, targets, label_smoothing=0.1, reduction="none") @ weights
        plain = plain + consistency * (kl_divergence(p, q) + kl_divergence(q, p)) @ real / 2
        ours = cross_entropy(states, embedding, targets, weights, 0.1, bias, consistency)[0]
        found, expected = ((total, torch.autograd.grad(total, leaves, retain_graph=True)) for total in (ours, plain))
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_packed_objective_is_equation_2_worked_out_a_sentence_at_a_time():
    model, epsilon = network(scn=True), torch.randn(16)
    sides = [sentences(lengths, seed=i) for i, lengths in enumerate([[1, 6, 3, 9], [4, 2, 3, 11], [5, 1, 7, 8]])]
    expected = 0
    for i in range(4):
        *sources, target = (one_a_row(side.take(torch.tensor([i]).numpy()), "cpu") for side in sides)
        normals = []
        for weight, source in zip((0.7, 0.3), sources, strict=True):
            h = model.encode(source)
            mu, log_variance = (part[0, 1] for part in model.scn.distribution(h, source, 2))
            normals.append(Normal(mu, (log_variance / 2).exp()))
            z = mu + normals[-1].scale * epsilon
            g = torch.sigmoid(model.scn.gate_z(z) + model.scn.gate_x(h))
            logits = (
                model.forward(model.scn.norm(g * z + (1 - g) * h), source, target).states[0] @ model.target_embedding.T
            )
            expected += weight * functional.cross_entropy(
                logits, target.tokens[0], label_smoothing=0.1, reduction="sum"
            )
        expected += 0.4 * kl_divergence(normals[1], normals[0]).sum()
    total, _ = call(SCN, model, pack(sides, 24), gamma=0.4, noise=epsilon.repeat(model.slots(24)))
    torch.testing.assert_close(total, expected)
    torch.testing.assert_close(gradients(total, model), gradients(expected, model), atol=2e-4, rtol=1e-3)


def test_the_kl_is_zero_when_the_synthetic_source_is_the_real_one():
    _, means = call(SCN, network(scn=True), packed(20, 2)[:, [0, 0, 1]])
    assert means["kl"] == pytest.approx(0, abs=1e-5)
    assert means["shuffled_kl"] > 0.1


def test_the_kl_reaches_both_branches_and_the_decoder_only_through_embeddings():
    model = network(scn=True)
    real, synthetic, target = 10, 20, 30
    sides = [sentences([3]) for _ in range(3)]
    for side, token in zip(sides, (real, synthetic, target), strict=True):
        side.ids[:] = token
    call(Loss(0.1, (0.0, 0.0), SCN.terms), model, pack(sides, 8))[0].backward()
    reached = {name.split(".")[0] for name, parameter in model.named_parameters() if parameter.grad.any()}
    assert reached == {"target_embedding", "encoder", "encoder_norm", "scn"}
    assert model.target_embedding.grad[[real, synthetic, target]].any(1).tolist() == [True, True, False]


def test_gamma_rises_from_zero_to_its_final_value():
    assert [SCN.weights(update)[0] for update in (0, 5, 10, 99)] == [0, 0.5, 1, 1]


def accumulated(loss, rows, dtype=torch.float32, **engine):
    step = Step(network(scn=loss is SCN), Setup(loss, TRAINING, dtype, Engine(**engine)))
    step.accumulate(Update(rows, 0, (5,), loss.weights(5)))
    return step.gradients


@both
def test_accumulated_gradients_equal_those_of_one_large_batch(loss, sides):
    rows = packed(40, sides)[:7]
    whole = accumulated(loss, rows)
    assert whole.norm() > 0.1
    for micro_tokens in (1, 3 * 32):
        torch.testing.assert_close(accumulated(loss, rows, micro_tokens=micro_tokens), whole)


@both
def test_bfloat16_gradients_are_close_to_float32(loss, sides):
    rows = packed(40, sides)
    half, full = accumulated(loss, rows, torch.bfloat16), accumulated(loss, rows)
    assert 0 < (half - full).norm() < 0.1 * full.norm()


@both
def test_a_step_never_waits_for_the_host(loss, sides):
    model = network(scn=loss is SCN, dropout=0.1).to("meta").train()
    assert all(grad.is_meta for grad in gradients(call(loss, model, packed(9, sides))[0], model))


@both
def test_a_step_compiles_without_a_break(loss, sides):
    model, rows = network(scn=loss is SCN).train(), packed(9, sides)
    compiled = torch.compile(loss.__call__, fullgraph=True, dynamic=False, backend="aot_eager")
    eager, traced = (call(loss, model, rows, noise=0.3, forward=forward)[0] for forward in (None, compiled))
    torch.testing.assert_close((traced, gradients(traced, model)), (eager, gradients(eager, model)))


def test_running_out_of_memory_splits_the_batch_and_changes_nothing(monkeypatch):
    rows, passes = packed(60, 3)[:8], []

    def updated():
        step = Step(network(scn=True), Setup(SCN, TRAINING, torch.float32, Engine()))
        step(Update(rows, 0.01, (5,), [0.5]))
        return step.take_statistics()["nll"], step.state()["exp_avg.target_embedding"]

    def cramped(step, batch, noise, run=Step._pass):
        passes.append(len(batch))
        run(step, batch, noise)  # so that there are gradients to forget
        if passes[-1] > 2:
            raise torch.OutOfMemoryError

    nll, moment = updated()
    monkeypatch.setattr(Step, "_pass", cramped)
    split_nll, split_moment = updated()
    assert passes == [8, 4, 2, 2, 2, 2]
    assert split_nll == pytest.approx(nll)
    torch.testing.assert_close(split_moment, moment)


def test_an_update_is_clipped_adam():
    rows, ours, plain = packed(20, 2), network(), network()
    step = Step(ours, Setup(PLAIN, TRAINING.model_copy(update={"clip_norm": 0.05}), torch.float32, Engine()))
    adam = torch.optim.Adam(plain.parameters(), 0.01, (0.9, 0.998), 1e-9)
    for batch in (rows, rows[::-1].copy(), packed(30, 2, seed=1)[: len(rows)]):
        step(Update(batch, 0.01, (1,)))
        adam.zero_grad()
        (call(PLAIN, plain, batch)[0] / (batch[:, 1, 1] > 0).sum()).backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.05) > 0.05
        adam.step()
    # A key's bias has no gradient but rounding, which Adam blows up.
    weights = [{k: v for k, v in model.state_dict().items() if "key_value.bias" not in k} for model in (ours, plain)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-3)
