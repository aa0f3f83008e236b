"""Each kernel gives its reference's results: on a GPU if there is one, and otherwise under Triton's interpreter."""

import json
import logging
import math
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from latent_toys import SIDES, TRAINING, batch_for, loss_for
from latent_toys import network as latent_network
from toys import ROOT, network, packed, sentences

from semaug.decoding.batching import one_a_row
from semaug.decoding.stepper import BANNED, Stepper
from semaug.ops import attention, candidates, cross_entropy, fused, gate
from semaug.ops.attention import ANYWHERE, EARLIER, LATER
from semaug.ops.kernels import trust
from semaug.settings.training import Engine
from semaug.training import step as step_module
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step, Update

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda", 0) if ON_GPU else torch.device("cpu")
if not ON_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when it is imported
pytestmark = [
    pytest.mark.skipif(not (ON_GPU or find_spec("triton")), reason="needs Triton"),
    *[pytest.mark.gpu] * ON_GPU,
]
gpu = pytest.mark.gpu

AWKWARD = [
    (attention._packed_attention, 2, 24, ANYWHERE, False, True),
    (attention._packed_attention, 1, 8, EARLIER, False, True),
    (attention._packed_attention, 1, 40, LATER, False, True),
    (attention._packed_attention, 2, 5, ANYWHERE, True, True),
    (attention._step_attention, 3, 24),
    (gate._entropy_gate, 64, False),
    (gate._entropy_gate, 64 * 67, False),
    (gate._entropy_gate, 64 * 67, True),
    (candidates._beam_candidates, 64 * 67),
    (cross_entropy._cross_entropy, 8_256, 1),
    (cross_entropy._cross_entropy, 8_256, 2),
    (fused._sum_and_norm, 100),
    (fused._product_and_relu, 40, 24),
]
LARGE = [
    (attention._packed_attention, 8, 64, EARLIER, False, True),
    (attention._packed_attention, 8, 128, ANYWHERE, True, True),
    (attention._step_attention, 8, 64),
    (attention._step_attention, 8, 128),
    (gate._entropy_gate, 256_256, True),
    (candidates._beam_candidates, 256_256),
    (cross_entropy._cross_entropy, 256_256, 2),
    (fused._sum_and_norm, 1024),
    (fused._product_and_relu, 2048, 512),
]


def named(case):
    return "-".join([case[0].__name__.strip("_"), *map(str, case[1:])])


@pytest.fixture(autouse=True)
def kernels(monkeypatch):
    """Kernels are on, even on a CPU. The switch is put back afterwards."""
    monkeypatch.setattr(trust, "_has_kernels", lambda device: device.type == DEVICE.type)
    monkeypatch.setattr(trust, "_enabled", True)
    monkeypatch.setattr(trust, "_verdicts", {})
    monkeypatch.setattr(trust, "_causes", set())


@pytest.fixture
def asked(monkeypatch):
    """The trials of the kernels that were used. They are taken as passed, so nothing can fall back."""
    trials = set()
    monkeypatch.setattr(trust, "_passes", lambda trial, *_: trials.add(trial) or True)
    return trials


def with_and_without(function):
    ours = function()
    trust.use_kernels(False)
    return ours, function()


@pytest.mark.parametrize("case", AWKWARD, ids=named)
def test_a_kernel_equals_its_reference_at_awkward_sizes(monkeypatch, case):
    monkeypatch.setitem(trust.TOLERANCES, torch.float32, 1e-4)
    trust.compare(case[0], DEVICE, torch.float32, *case[1:])


@gpu
@pytest.mark.parametrize("case", AWKWARD + LARGE, ids=named)
def test_a_kernel_equals_its_reference_in_bfloat16(case):
    trust.compare(case[0], DEVICE, torch.bfloat16, *case[1:])


def test_every_kernel_compiles_for_an_a100_and_an_h100():
    script, environment = ROOT / "tests/support/compile_kernels.py", os.environ | {"TRITON_INTERPRET": "0"}
    found = json.loads(subprocess.check_output([sys.executable, script], env=environment))
    launched = {
        f"semaug.ops.kernels.{path.stem}.{name}"
        for path in (ROOT / "src/semaug/ops/kernels").glob("*.py")
        for name in re.findall(r"(_\w+)\[\(", path.read_text())
    }
    assert {(name, card) for name, card, *_ in found} == {(name, card) for name in launched for card in (80, 90)}
    assert all(binary > 0 and shared <= 99 << 10 for *_, binary, shared in found)  # what the smallest cards have


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("min_p", [0, 0.02, 1])
def test_the_gate_keeps_to_bans_and_to_the_ends_of_its_draws(asked, dtype, min_p):
    logits = torch.randn(4, 2, 320, generator=torch.Generator().manual_seed(0)) * torch.tensor([[1], [6]])
    logits[..., :70] = logits[..., -70:] = BANNED
    logits, uniform = logits.to(DEVICE, dtype), torch.tensor([[0], [0.3], [0.8], [gate.BELOW_ONE]], device=DEVICE)
    ours, reference = with_and_without(lambda: gate.choose(logits, uniform.expand(4, 2), 3, min_p))
    torch.testing.assert_close(tuple(ours), tuple(reference), atol=1e-4, rtol=1e-4)
    assert asked == {gate._entropy_gate}
    assert (ours.entropy >= 3).tolist() == [[True, False]] * 4


def test_a_wide_beam_gets_the_same_candidates(asked):
    torch.manual_seed(0)
    logits, live = torch.randn(1, 40, 192).to(DEVICE), torch.randn(1, 40).to(DEVICE)
    live[:, 30:] = -math.inf
    torch.testing.assert_close(*with_and_without(lambda: candidates.best_extensions(logits, live, 80)))
    assert asked == {candidates._beam_candidates}


def test_packed_attention_finds_sentences_in_a_wide_row(asked):
    torch.manual_seed(0)
    projected, segments = torch.randn(1, 300, 48).to(DEVICE), torch.arange(300, device=DEVICE)[None] // 70 + 1

    def attended():
        return attention.attend_to_self(
            projected, 1, attention.sentence_mask(segments, None, 0, projected[..., :16], 1)
        )

    torch.testing.assert_close(*with_and_without(attended), atol=1e-4, rtol=1e-4)
    assert asked == {attention._packed_attention}


@pytest.mark.parametrize(("fixed", "norm"), [(False, "pre"), (True, "post")])
def test_decoding_steps_give_the_same_logits(asked, fixed, norm):
    model = latent_network("transformer", None, norm=norm, encoder_layers=1, decoder_layers=1).to(DEVICE)

    @torch.inference_mode()
    def logits():
        stepper = Stepper(model, one_a_row(sentences([2, 7, 4], 20), DEVICE), 2)
        tokens, parents = (torch.tensor(one, device=DEVICE) for one in ([[5, 6]] * 3, [[1, 1], [1, 0], [0, 1]]))
        if fixed:
            stepper.fix()
        found = [stepper.step(tokens * 0 + 1), stepper.step(tokens)]
        stepper.decoding.reorder(parents)
        stepper.retire(torch.tensor([True, False, False], device=DEVICE))
        return [*found, stepper.step(tokens[:2] + 2)]

    torch.testing.assert_close(*with_and_without(logits), atol=1e-4, rtol=1e-4)
    assert asked == {
        attention._packed_attention,
        attention._step_attention,
        fused._sum_and_norm,
        fused._product_and_relu,
    }


def gradients(model, loss, batch, weights=(), **engine):
    step = Step(
        model, Setup(loss, TRAINING, torch.float32, Engine(**{"compile": False, "cuda_graphs": False} | engine))
    )
    step.accumulate(Update(batch, 0, (1,), weights))
    return step.gradients.clone()


def test_a_latent_model_gets_the_same_gradients(asked):
    model = latent_network("transformer", "sdec", scn=True, heads=1, encoder_layers=1).to(DEVICE).train()
    ours, reference = (
        gradients(model, loss_for(model), batch_for(model, SIDES), [1, 1], kernels=on) for on in (True, False)
    )
    torch.testing.assert_close(ours, reference, atol=1e-4, rtol=1e-3)
    assert asked == {attention._packed_attention, cross_entropy._cross_entropy}


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
def test_gradients_that_are_added_at_once_are_those_of_backward(monkeypatch, kind):
    model = latent_network(kind, "sent", scn=True).train()
    expected = gradients(model, loss_for(model), batch_for(model, SIDES), [1, 1], kernels=False)
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    ours = gradients(model, loss_for(model), batch_for(model, SIDES), [1, 1], kernels=False)
    torch.testing.assert_close(ours, expected, atol=0, rtol=0)


def test_a_compiled_update_runs_the_trials_and_gets_the_same_gradients(monkeypatch):
    compile_ = torch.compile
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    monkeypatch.setattr(
        torch, "compile", compile_ if ON_GPU else lambda f, **how: compile_(f, backend="aot_eager", **how)
    )
    monkeypatch.setattr(cross_entropy, "KERNEL_SLICE_BYTES", 0)
    monkeypatch.setattr(cross_entropy, "MIN_SLICE_TOKENS", 40)
    torch.compiler.reset()
    model = latent_network("transformer", None, 100, heads=1, encoder_layers=1, decoder_layers=1).to(DEVICE).train()
    loss, batch = Loss(0.1, (0.6, 0.4), consistency=2.0), packed(4, 3)[:1]
    ours = gradients(model, loss, batch, compile=True)
    assert list(trust._verdicts.values()) == [True] * 4
    torch.testing.assert_close(ours, gradients(model, loss, batch, kernels=False), atol=1e-4, rtol=1e-3)


@gpu
def test_offsets_past_two_to_the_31_are_reached(asked):
    logits = torch.zeros(8_400, 1, 256_000, dtype=torch.bfloat16, device=DEVICE)
    logits[-1, 0, 255_999] = 9
    assert gate.choose(logits, torch.zeros(8_400, 1, device=DEVICE), math.inf).token[-1] == 255_999
    memory = logits.view(-1, 2, 1_000, 1, 64).permute(1, 2, 3, 0, 4)[:, :2].normal_()
    query, allowed = torch.randn_like(memory[0, :, :, 0]), torch.arange(memory.shape[3], device=DEVICE) > 16_790
    ours = attention.attend_to_memory(query, memory, attention.Allowed(allowed[None, None, None]))
    reference = attention.attend_to_memory(query, memory[..., 16_791:, :].contiguous(), query.new_zeros(1, 1, 1, 9))
    torch.testing.assert_close(ours, reference, atol=0.03, rtol=0.03)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"side_effect": RuntimeError("Failed to find C compiler")}, "find C compiler"),
        (
            {"side_effect": lambda logits, uniform, *_: gate._by_torch(-logits, uniform, 0, 0)},
            "gate gave other results",
        ),
    ],
    ids=["cannot compile", "is wrong"],
)
def test_a_kernel_that_fails_is_reported_once_and_not_used(monkeypatch, broken, cause):
    monkeypatch.setattr(gate, "_by_kernel", Mock(**broken))
    monkeypatch.setattr(logging.Logger, "warning", said := Mock())
    for types in (64, 64, 128):
        arguments = torch.randn(2, 3, types, device=DEVICE), torch.rand(2, 3, device=DEVICE), 1.0, 0
        torch.testing.assert_close(tuple(gate.choose(*arguments)), tuple(gate._by_torch(*arguments)), atol=0, rtol=0)
    assert [cause in call.args[0] for call in said.call_args_list] == [True]


def test_a_trial_leaves_the_random_numbers_alone_and_runs_in_any_mode():
    state = torch.cuda.get_rng_state if ON_GPU else torch.get_rng_state
    before = state()
    with torch.inference_mode(), torch.autocast(DEVICE.type, torch.bfloat16):
        assert trust.trusted(cross_entropy._cross_entropy, DEVICE, torch.float32, 64, 1)
    assert np.array_equal(state(), before)


def test_the_switch_keeps_every_kernel_out(asked):
    gradients(network().to(DEVICE), Loss(0.1), packed(4, 2), kernels=False)
    assert not asked
