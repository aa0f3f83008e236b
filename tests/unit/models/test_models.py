import json

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import conv1d, pad
from toys import learn_codec, network, sentences

from semaug import SemaugError
from semaug.data.packing import pack, slots
from semaug.decoding.batching import one_a_row
from semaug.models.architecture import Architecture
from semaug.models.folder import Model
from semaug.models.gaussian import Gaussian
from semaug.models.rows import Rows
from semaug.models.scn import SCN, WINDOWS
from semaug.models.transformer import Transformer
from semaug.ops import linear as products
from semaug.ops.devices import choose_device
from semaug.ops.dropout import Dropout
from semaug.settings.presets import PRESETS

CPU = torch.device("cpu")


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_kl_is_that_of_torch_distributions_in_both_directions():
    torch.manual_seed(0)
    p, q = (Gaussian(torch.randn(5, 7), torch.randn(5, 7)) for _ in range(2))
    for one, other in ((p, q), (q, p)):
        expected = kl_divergence(Normal(one.mean, one.sigma), Normal(other.mean, other.sigma)).sum(-1)
        torch.testing.assert_close(one.kl(other), expected)
    assert not torch.allclose(p.kl(q), q.kl(p))


def test_parameter_counts_are_the_papers():
    base = PRESETS["base"]
    sizes = {key: getattr(base, key) for key in ("width", "feed_forward", "heads", "dropout")}
    sizes |= {"encoder_layers": base.layers, "decoder_layers": base.layers, "shared_embeddings": False}
    with torch.device("meta"):
        assert count(SCN(512)) == 1_968_640
        plain, full = (
            Transformer(Architecture(**sizes, source_types=47_000, target_types=30_000, scn=scn)) for scn in (0, 1)
        )
    alignment = (40 + 16) * 512  # unused rows of the two embeddings
    assert [round((count(model) - alignment) / 1e6, 2) for model in (plain, full)] == [83.56, 85.53]


@pytest.mark.parametrize("length", [1, 2, 3, 4, 9])
def test_scn_features_are_a_convolution_and_a_maximum_over_time(length):
    scn = network(scn=True).scn
    source = one_a_row(sentences([length - 1, 20]), CPU)
    states = torch.randn(2, 21, 16)
    expected = []
    for window, kernel in zip(WINDOWS, scn.kernels, strict=True):
        alone = pad(states[:1, :length].mT, (0, max(0, window - length)))
        expected.append(conv1d(alone, kernel.weight.view(-1, window, 16).mT, kernel.bias).relu().amax(-1))
    torch.testing.assert_close(scn.features(states, source, 2)[:1, 1], torch.cat(expected, -1))


def test_a_shut_gate_ignores_z_and_an_open_gate_ignores_the_source(monkeypatch):
    scn, source = network(scn=True).scn, one_a_row(sentences([5]), CPU)
    (h, other_h), (z, other_z) = torch.randn(2, 1, 6, 16), torch.randn(2, 1, 2, 16)

    def depends(gate):
        monkeypatch.setattr(scn, "gate", lambda states, _: torch.full_like(states, gate))
        output = scn.augment(h, source, z)[0]
        return [not torch.equal(output, scn.augment(a, source, b)[0]) for a, b in ((other_h, z), (h, other_z))]

    assert depends(0.0) == [True, False]
    assert depends(1.0) == [False, True]


@pytest.mark.parametrize("scn", [False, True])
def test_padding_and_row_mates_never_change_a_sentences_states(scn):
    model = network(scn)
    sources, targets = sentences([1, 2, 3, 4, 1, 30, 9]), sentences([2, 1, 5, 3, 1, 25, 11], seed=1)

    def states(indices):
        rows = torch.from_numpy(pack([sources.take(indices), targets.take(indices)], 64))
        source, target = Rows.of(rows[:, 0]), Rows.of(rows[:, 1])
        forced = model.forward(model.read(source, slots(64)), source, target).states
        places = [(row, target.segments[row] == i) for row in range(len(rows)) for i in range(1, 9)]
        return {tuple(target.tokens[row, at].tolist()): forced[row, at] for row, at in places if at.any()}

    together = states(torch.arange(7).numpy())
    assert len(together) == 7
    for i in range(7):
        [(target, alone)] = states(torch.tensor([i]).numpy()).items()
        torch.testing.assert_close(together[target], alone, atol=1e-5, rtol=1e-5)


def test_a_state_never_sees_the_token_that_it_predicts():
    model, source, target = network(), one_a_row(sentences([4]), CPU), one_a_row(sentences([5]), CPU)
    changed = target._replace(tokens=target.tokens.index_fill(1, torch.tensor([1]), 99))
    before, after = (model.forward(model.encode(source), source, one).states for one in (target, changed))
    assert torch.equal(before[:, :2], after[:, :2])
    assert not torch.allclose(before[:, 2], after[:, 2])


@pytest.mark.parametrize("outputs", [3, 40])
def test_the_cpus_fast_product_has_the_values_and_gradients_of_the_plain_one(monkeypatch, outputs):
    monkeypatch.setattr(products, "WORTH_ONEDNN", 0)
    monkeypatch.setattr(products, "ONEDNN", torch.backends.mkldnn.is_available())
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 7, 16), (outputs, 16), (outputs,))]
    fast, plain = products.linear(*inputs), torch.nn.functional.linear(*inputs)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(one.sin().sum(), inputs) for one in (fast, plain)), atol=1e-4, rtol=1e-4
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(999, 201))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


@pytest.fixture
def saved(tmp_path):
    codec = learn_codec("en", ["a b c"])
    model = Model(network(scn=True, types=len(codec)), codec, learn_codec("de", ["x y z"]), 63)
    model.save(tmp_path)
    return model


def test_a_model_folder_comes_back_whole(saved, tmp_path):
    loaded = Model.load(tmp_path)
    torch.testing.assert_close(loaded.network.state_dict(), saved.network.state_dict())
    assert (loaded.source.pieces, loaded.target.pieces) == (saved.source.pieces, saved.target.pieces)


@pytest.mark.parametrize("later", [{}, {"norm": "post"}, {"activation": "swish"}, {"output_bias": True}])
def test_a_folder_has_the_newest_format_and_the_whole_architecture(saved, tmp_path, later):
    architecture = saved.network.architecture.model_copy(update=later)
    Model(Transformer(architecture).initialise(), saved.source, saved.target, 63).save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    assert (description["format"], description["architecture"]) == (3, architecture.model_dump())
    assert Model.load(tmp_path).network.architecture == architecture


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", json.dumps({"format": 99}), "format 99"),
        ("weights.safetensors", "cut short", "damaged"),
        ("vocabulary.de.json", "[]", "do not belong"),
    ],
)
def test_a_damaged_or_newer_model_folder_is_refused(saved, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(SemaugError, match=message):
        Model.load(tmp_path)


def test_a_granted_gpu_that_torch_cannot_see_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    for choice in ("auto", "cuda"):
        with pytest.raises(SemaugError, match="sees none"):
            choose_device(choice)
    assert choose_device("cpu") == CPU
