"""The loops of decoding on a CPU give torch's results, and spare the work that they are meant to."""

import logging
import math
import os
import subprocess
import sys
from unittest.mock import Mock

import numba
import numpy as np
import pytest
import torch
from latent_toys import network as latent_network
from toys import NO_TEXT, sentences

from semaug.decoding import batching
from semaug.decoding.stepper import BANNED
from semaug.decoding.translator import Translator
from semaug.models.architecture import Architecture
from semaug.models.folder import Model
from semaug.models.transformer import Transformer
from semaug.ops import attention, candidates, fused, gate, linear
from semaug.ops.kernels import trust
from semaug.ops.loops import linear as products
from semaug.ops.loops.vectors import exp, load, store
from semaug.settings.decoding import Beam, Sample
from semaug.text.codec import EOS

CPU = torch.device("cpu")
SOURCES = sentences([1, 7, 2, 3, 12, 4, 1, 5] * 6)
SEARCHES = [Sample(hbar=2, samples=3, min_p=0.02), Beam(beam=4, length_penalty=0.6, samples=2)]
TRIALS = [
    (attention._listed_attention, 3, 5),
    (attention._listed_attention, 1, 160),
    (gate._gate_loop,),
    (candidates._candidates_loop,),
    (fused._norm_loop, 100),
    (linear._product_loop,),
]


@pytest.fixture(autouse=True)
def verdicts(monkeypatch):
    monkeypatch.setattr(trust, "_enabled", True)
    monkeypatch.setattr(trust, "_causes", set())
    monkeypatch.setattr(trust, "_verdicts", found := {})
    monkeypatch.setattr(batching, "WORTH_LOOPS", 0)
    return found


def network(**changes):
    """Wide enough for every loop, with sharp choices and outputs of uneven lengths."""
    torch.manual_seed(1)
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 64, "feed_forward": 128, "heads": 2, "dropout": 0}
    architecture = Architecture(**shape, source_types=100, target_types=100, shared_embeddings=True, **changes)
    model = Transformer(architecture).initialise().eval().requires_grad_(False)
    last = model.decoder_norm if architecture.norm == "pre" else model.decoder[-1].feed_forward.norm
    last.weight *= 1.5
    last.bias += 2 * model.target_embedding[EOS] / model.target_embedding[EOS].square().sum()
    return model


def decoded(model, method, sources=SOURCES, **options):
    translator = Translator(Model(model, NO_TEXT, NO_TEXT, 63))
    return translator.generate_ids(sources, np.arange(len(sources)), method, **options)


def with_and_without(function):
    with trust.use_loops(True):
        ours = function()
    trust.use_kernels(False)
    return ours, function()


def assert_alike(ours, reference):
    assert ours.ids.tolist() == reference.ids.tolist()
    np.testing.assert_allclose(ours.facts["log_probability"], reference.facts["log_probability"], atol=1e-3)
    np.testing.assert_allclose(ours.entropies.ids, reference.entropies.ids, atol=1e-4)


@pytest.mark.parametrize("case", TRIALS, ids=lambda case: "-".join([case[0].__name__, *map(str, case[1:])]))
def test_a_loop_equals_its_reference_at_awkward_sizes(monkeypatch, case):
    monkeypatch.setitem(trust.TOLERANCES, torch.float32, 1e-5)
    trust.compare(case[0], CPU, torch.float32, *case[1:])


def test_the_exponential_has_the_precision_of_float32():
    @numba.njit
    def in_place(x):
        for at in range(0, len(x), 4):
            store(x, at, exp(load(x, at, 4)))

    x = np.linspace(-49, 0, 100_000, dtype=np.float32)
    in_place(found := x.copy())
    assert (np.abs(found / np.exp(x.astype(float)) - 1) < 2e-7 * (1 - x)).all()  # as if x were rounded once more
    in_place(ends := np.array([0, -51, BANNED, -np.inf], np.float32))
    assert ends.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("rows", [1, 5, 6, 7, 515])
def test_a_product_takes_any_number_of_rows_and_a_row_does_not_depend_on_the_others(rows):
    torch.manual_seed(0)
    x, weight = torch.randn(rows, 2, 67)[:, 0], torch.randn(192, 67)
    found = products.product(x, products.pack(weight), None, False)
    torch.testing.assert_close(found, x @ weight.T, atol=1e-4, rtol=1e-4)
    assert torch.equal(found[-1:], products.product(x[-1:], products.pack(weight), None, False))


@pytest.mark.parametrize("min_p", [0, 0.02, 1])
def test_the_gate_keeps_to_bans_and_to_the_ends_of_its_draws(min_p):
    logits = torch.randn(4, 2, 320, generator=torch.Generator().manual_seed(0)) * torch.tensor([[1], [6]])
    logits[..., :70] = logits[..., -70:] = BANNED
    uniform = torch.tensor([[0], [0.3], [0.8], [gate.BELOW_ONE]]).expand(4, 2)
    ours, reference = with_and_without(lambda: tuple(gate.choose(logits, uniform, 3, min_p)))
    torch.testing.assert_close(ours, reference, atol=1e-4, rtol=1e-4)
    assert (ours[2] >= 3).tolist() == [[True, False]] * 4


def test_a_wide_beam_gets_the_same_candidates():
    torch.manual_seed(0)
    logits, live = torch.randn(2, 40, 192), torch.randn(2, 40)
    live[:, 30:] = -math.inf
    torch.testing.assert_close(*with_and_without(lambda: candidates.best_extensions(logits, live, 80)))


@pytest.mark.parametrize("method", SEARCHES, ids=["sample", "beam"])
@pytest.mark.parametrize(
    "changes", [{}, {"norm": "post", "activation": "swish", "output_bias": True}, {"scn": True}], ids=str
)
def test_decoding_uses_every_loop_and_finds_what_torch_does(verdicts, changes, method):
    ours, reference = with_and_without(lambda: decoded(network(**changes), method))
    assert_alike(ours, reference)
    assert len(set(ours.ids.lengths)) > 3
    assert list(verdicts.values()) == [True] * 4


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
def test_drawn_latents_are_the_same(kind):
    model = latent_network(kind, "sdec", types=100).requires_grad_(False)
    assert_alike(*with_and_without(lambda: decoded(model, Sample(hbar=math.inf, samples=3), draw_latents=True)))


def test_a_worker_with_two_threads_leaves_the_products_to_torch(verdicts):
    few, method = sentences([3, 9, 5] * 4), Sample(hbar=0, samples=5)
    torch.set_num_threads(2)
    try:
        assert_alike(*with_and_without(lambda: decoded(network(), method, few)))
    finally:
        torch.set_num_threads(1)
    assert {trial for trial, *_ in verdicts} == {attention._listed_attention, fused._norm_loop, gate._gate_loop}


@pytest.mark.parametrize("hbar", [0, 2, math.inf])
def test_each_distinct_prefix_is_computed_once_and_nothing_after_its_end(monkeypatch, hbar):
    model, rows = network(), []
    decode = model.decode
    monkeypatch.setattr(model, "decode", lambda tokens, *rest: rows.append(tokens.numel()) or decode(tokens, *rest))
    found = decoded(model, Sample(hbar=hbar, samples=3))
    prefixes = {(n, *one.ids[:i]) for n, group in enumerate(found) for one in group for i in range(one.steps)}
    assert len(prefixes) <= sum(rows) <= len(prefixes) + found.facts["capped"].sum()  # which take one more step


@pytest.mark.parametrize("method", SEARCHES, ids=["sample", "beam"])
def test_a_model_that_has_diverged_writes_nothing_and_ends(method):
    model = network()
    model.encoder_norm.bias += math.nan
    assert not decoded(model, method).ids.lengths.any()


def test_autocast_leaves_the_network_to_torch():
    with torch.autocast("cpu", torch.bfloat16):
        assert_alike(*with_and_without(lambda: decoded(network(), SEARCHES[0])))


def test_little_work_and_bfloat16_are_left_to_torch(monkeypatch, verdicts):
    decoded(network().bfloat16(), SEARCHES[0])
    monkeypatch.setattr(batching, "WORTH_LOOPS", len(SOURCES.ids) * 3 * 100 + 1)
    decoded(network(), SEARCHES[0])
    assert not verdicts
    decoded(network(), SEARCHES[1])
    assert verdicts


@pytest.mark.parametrize("broken", ["attention.attend", "logits.choose", "linear.product", "norm.add_and_norm"])
def test_a_loop_that_fails_is_reported_once_and_the_others_go_on(monkeypatch, verdicts, broken):
    monkeypatch.setattr(f"semaug.ops.loops.{broken}", Mock(side_effect=RuntimeError("no place for its cache")))
    monkeypatch.setattr(logging.Logger, "warning", said := Mock())
    assert_alike(*with_and_without(lambda: decoded(network(), SEARCHES[0])))
    assert ["no place for its cache" in call.args[0] for call in said.call_args_list] == [True]
    assert sorted(verdicts.values()) == [False, True, True, True]


def test_jobs_that_compile_at_once_for_other_sizes_and_processors_share_no_file(tmp_path):
    script = """if True:
        import sys, torch
        from semaug.ops import fused, linear
        from semaug.ops.kernels.trust import compare
        compare(fused._norm_loop, torch.device("cpu"), torch.float32, int(sys.argv[1]))
        compare(linear._product_loop, torch.device("cpu"), torch.float32)
    """
    cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cases = ("8", cache), ("9", cache), ("8", cache | {"NUMBA_CPU_NAME": "generic"})
    jobs = [subprocess.Popen([sys.executable, "-c", script, width], env=env) for width, env in cases]
    assert [job.wait() for job in jobs] == [0] * 3
    assert len(list(tmp_path.rglob("*.nbi"))) == len(list(tmp_path.rglob("*.nbc"))) == 3 + 2
