"""Steps of one shape, replayed by a stand-in that keeps the rules of a CUDA graph."""

from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from toys import NO_TEXT, network, sentences

from semaug.decoding import replays, stepper, translator
from semaug.models.ensemble import Ensemble
from semaug.models.folder import Model
from semaug.settings.decoding import Beam, Sample
from semaug.text.codec import EOS
from semaug.text.sentencepieces import SentencePieceCodec

METHODS = [Sample(hbar=3.3, min_p=0.01), Beam(beam=3, length_penalty=0.6, samples=2)]
REFUSAL = Mock(side_effect=RuntimeError("operation not permitted"))
WAITS = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh")


class Graph(TorchDispatchMode):
    """It records operations with their tensors and numbers, and runs no Python of the function again."""

    captures = 0

    def capture_begin(self, **_):
        Graph.captures += 1
        self.operations, self.overwritten = [], []
        self.__enter__()

    def __torch_dispatch__(self, operation, _, args=(), kwargs=None):
        assert not any(name in operation.name() for name in WAITS)
        if operation._schema.is_mutable:
            self.overwritten.append((args[0], args[0].clone()))
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, args, kwargs or {}, result))
        return result

    def capture_end(self):
        self.__exit__(None, None, None)
        for tensor, before in reversed(self.overwritten):  # recording does no work
            tensor.copy_(before)

    def replay(self):
        for operation, args, kwargs, result in self.operations:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture(autouse=True)
def said(monkeypatch):
    parts = {name: Mock() for name in ("Stream", "current_stream", "set_stream", "graph_pool_handle")}
    others = {"CUDAGraph": Graph, "stream": nullcontext, "current_device": int, "default_generators": [Mock()]}
    for name, value in (parts | others).items():
        monkeypatch.setattr(torch.cuda, name, value)
    monkeypatch.setattr(translator, "accelerated", lambda _: True)
    monkeypatch.setattr(stepper, "EXTRA_LENGTH", 9)
    monkeypatch.setattr(replays, "SMALL", 9)
    monkeypatch.setattr(Graph, "captures", 0)
    monkeypatch.setattr(replays.log, "warning", warning := Mock())
    return warning


def both(members=1, target=NO_TEXT):
    """A translator with graphs, and one without."""
    models = [network(scn=True, seed=seed).requires_grad_(False) for seed in range(members)]
    for one in models:
        one.decoder_norm.bias += 3.5 * one.target_embedding[EOS] / one.target_embedding[EOS].square().sum()
    model = Model(Ensemble(models) if members > 1 else models[0], NO_TEXT, target, 63)
    return [translator.Translator(model, graphs) for graphs in (True, False)]


def assert_alike(translators, lengths, method, seed=0):
    text = sentences(lengths, seed=seed)
    ours, plain = (one.generate_ids(text, np.arange(len(text)) + seed, method) for one in translators)
    assert ours.ids.tolist() == plain.ids.tolist()
    assert ours.facts["log_probability"] == pytest.approx(plain.facts["log_probability"], abs=1e-3)
    assert ours.entropies.ids == pytest.approx(plain.entropies.ids, abs=1e-3)


@pytest.mark.parametrize("method", METHODS, ids=["sample", "beam"])
@pytest.mark.parametrize("members", [1, 2])
def test_replayed_steps_find_what_plain_ones_do_as_sentences_leave(said, method, members):
    assert_alike(both(members), [1, 2, 3] * 6 + [12, 13, 14, 20], method)
    assert Graph.captures > 2  # the probe's, the batch's, and that of the sentences that stayed
    assert not said.called


@pytest.mark.parametrize("method", METHODS, ids=["sample", "beam"])
def test_single_lines_of_similar_lengths_share_a_graph(said, method):
    translators = both()
    for seed, length in enumerate([3, 7, 1, 5]):
        assert_alike(translators, [length], method, seed)
    assert (Graph.captures, said.called) == (1, False)


@pytest.mark.parametrize(
    ("part", "fault", "checked"),
    [("replay", Mock(), False), ("capture_begin", REFUSAL, False), ("capture_begin", REFUSAL, True)],
    ids=["wrong", "refused", "refused later"],
)
def test_a_graph_that_fails_is_reported_once_and_changes_nothing(said, monkeypatch, part, fault, checked):
    translators = both()
    if checked:
        assert_alike(translators, [30], METHODS[0])
    monkeypatch.setattr(Graph, part, fault)
    for _ in range(2):
        assert_alike(translators, [4, 2, 9], METHODS[0])
    assert said.call_count == 1


@pytest.mark.parametrize("method", METHODS, ids=["sample", "beam"])
def test_steps_after_a_forced_language_token_are_replayed(said, method):
    translators = both(target=SentencePieceCodec("de", b"", ["en", "de"], prefix="de", languages=["en", "de"]))
    for seed in (0, 1):
        assert_alike(translators, [3, 7, 5], method, seed)
    assert Graph.captures
    said.assert_not_called()
