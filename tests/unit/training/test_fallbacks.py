"""What happens on a card or a node that lacks something, with stand-ins for CUDA and the compiler."""

import logging
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from latent_toys import TRAINING
from toys import network, packed

from semaug import SemaugError
from semaug.ops import devices
from semaug.settings.training import Engine
from semaug.training import step as step_module
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step, Update

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90a"]


@pytest.fixture
def said(monkeypatch):
    """The warnings so far."""
    lines = []
    monkeypatch.setattr(logging.Logger, "warning", lambda _, message, *arguments: lines.append(message))
    return lines


def stand_in(monkeypatch, **parts):
    for name, part in parts.items():
        monkeypatch.setattr(torch.cuda, name, part)


def card(monkeypatch, capability, kernels):
    answers = {
        "is_available": True,
        "current_device": 0,
        "get_device_name": f"card of {capability}",
        "get_device_capability": capability,
        "get_arch_list": kernels,
        "is_bf16_supported": capability >= (8, 0),
    }
    stand_in(monkeypatch, **{name: Mock(return_value=answer) for name, answer in answers.items()})


@pytest.mark.parametrize(
    ("capability", "kernels", "build"),
    [((7, 0), CUDA_13, "cu126"), ((6, 0), CUDA_13, "cu126"), ((12, 0), CUDA_12, "cu130")],
)
def test_a_card_without_kernels_is_told_which_build_to_install(monkeypatch, capability, kernels, build):
    card(monkeypatch, capability, kernels)
    with pytest.raises(SemaugError, match=rf"no kernels for the card .*pip install torch==[\d.]+\+{build} "):
        devices.choose_device("auto")
    assert devices.choose_device("cpu").type == "cpu"


@pytest.mark.parametrize(
    ("capability", "kernels"),
    [((8, 9), CUDA_13), ((13, 0), CUDA_13), ((6, 1), CUDA_12), ((9, 0), CUDA_12), ((9, 4), ["gfx942"])],
)
def test_a_card_is_taken_if_kernels_of_its_generation_or_ptx_serve_it(monkeypatch, capability, kernels):
    card(monkeypatch, capability, kernels)
    assert devices.choose_device("auto") == torch.device("cuda", 0)


@pytest.mark.parametrize(("capability", "dtype", "lines"), [((7, 5), torch.float32, 1), ((8, 0), torch.bfloat16, 0)])
def test_a_card_without_bfloat16_says_so_once(monkeypatch, said, capability, dtype, lines):
    card(monkeypatch, capability, CUDA_13)
    assert {devices.choose_dtype("auto", torch.device("cuda"), training) for training in (True, False)} == {dtype}
    assert ["has no bfloat16" in line for line in said] == [True] * lines


def trained(rank=0, **engine):
    """The state after some updates with dropout."""
    engine = Engine(**{"compile": False, "cuda_graphs": False, "micro_tokens": 48} | engine)
    step = Step(network(dropout=0.2).train(), Setup(Loss(0.1), TRAINING, torch.float32, engine, rank + 1), rank)
    for update in range(6):
        step(Update(packed(60, 2, update)[:4], 0.01, (update,)))
    return step.state()


def no_compiler(*_, **__):
    raise RuntimeError("Failed to find C compiler.\n\nSet TORCHDYNAMO_VERBOSE=1")


def failing_backward(function, **_):
    """The backward pass is compiled when it first runs. Here some gradients have been added by then."""

    def compiled(*arguments):
        function(*arguments)[0].backward()
        no_compiler()

    return compiled


def test_a_cpu_neither_compiles_nor_captures(monkeypatch, said):
    monkeypatch.setattr(torch, "compile", no_compiler)
    torch.testing.assert_close(trained(compile=True, cuda_graphs=True), trained(), atol=0, rtol=0)
    assert not said


@pytest.mark.parametrize("compiler", [lambda *_, **__: no_compiler, failing_backward], ids=["forward", "backward"])
@pytest.mark.parametrize("rank", [0, 1])
def test_training_that_cannot_compile_goes_on_and_only_the_first_rank_says_so(monkeypatch, said, compiler, rank):
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    monkeypatch.setattr(torch, "compile", compiler)
    monkeypatch.setattr(torch.distributed, "all_reduce", Mock())
    torch.testing.assert_close(trained(rank, compile=True), trained(rank), atol=0, rtol=0)
    assert ["find C compiler. Compiling needs" in line for line in said] == [True] * (1 - rank)


def test_a_fault_that_is_not_the_compilers_still_fails(monkeypatch):
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    monkeypatch.setattr(Loss, "__call__", Mock(side_effect=IndexError))
    with pytest.raises(IndexError):
        trained(compile=True)


@pytest.mark.parametrize("captures", [0, 1], ids=["of a pass", "of Adam"])
def test_training_goes_on_after_a_failed_capture_and_says_so_once(monkeypatch, said, captures):
    expected, graph = trained(), Mock(side_effect=RuntimeError("operation not permitted when stream is capturing"))
    capture = step_module.Graphs.of

    def of(graphs, function, *state):
        is_adam = getattr(function, "__name__", "") == "_apply"
        return capture(graphs, function, *state) if is_adam or not captures else function

    parts = {name: Mock() for name in ("Stream", "current_stream", "set_stream", "graph_pool_handle", "CUDAGraph")}
    stand_in(monkeypatch, **parts, graph=graph, stream=nullcontext, current_device=int, default_generators=[Mock()])
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    monkeypatch.setattr(step_module.Graphs, "of", of)
    torch.testing.assert_close(trained(cuda_graphs=True), expected, atol=0, rtol=0)
    assert (graph.call_count, ["without graphs" in line for line in said]) == (1, [True])


@pytest.mark.parametrize("faithful", [True, False])
def test_the_optimisers_graph_is_trusted_only_if_it_does_what_the_optimiser_does(monkeypatch, said, faithful):
    expected, recorded = trained(), step_module.Graphs.of

    def of(graphs, function, *state):
        graphed = recorded(graphs, function, *state)
        graphed._capture, graphed._graph = Mock(), SimpleNamespace(replay=function if faithful else Mock())
        return graphed if state else function

    parts = {name: Mock() for name in ("Stream", "current_stream", "graph_pool_handle", "CUDAGraph")}
    stand_in(monkeypatch, **parts, stream=nullcontext)
    monkeypatch.setattr(step_module, "accelerated", lambda _: True)
    monkeypatch.setattr(step_module.Graphs, "of", of)
    torch.testing.assert_close(trained(cuda_graphs=True), expected, atol=0, rtol=0)
    assert ["gave other weights" in line for line in said] == [True] * (not faithful)
