"""The fast paths give the answers of the plain one. `make test-gpu` runs those that need a GPU."""

import math

import numpy as np
import pytest
import torch
from latent_toys import SIDES, TRAINING, batch_for, latent_models, loss_for
from latent_toys import network as latent_network
from toys import NO_TEXT, forget, make, network, packed, results, sentences, toy_config

from semaug.decoding.replays import Replays
from semaug.decoding.translator import Translator
from semaug.models.folder import Model
from semaug.ops.kernels import trust
from semaug.settings.decoding import Beam, Sample
from semaug.settings.training import Adam, Engine, Muon
from semaug.stages import runtime
from semaug.text.codec import EOS
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step, Update
from semaug.training.terms import SemanticKL

gpu = pytest.mark.gpu
EAGER = {"compile": False, "cuda_graphs": False}
FAST = {"compile": True, "cuda_graphs": True}
DEVICES = [("cpu", {}), pytest.param("cuda", EAGER, marks=gpu), pytest.param("cuda", FAST, marks=gpu)]
NAMES = ["cpu", "cuda", "cuda-fast"]


@pytest.fixture(autouse=True)
def without_falling_back(monkeypatch):
    """A step that went back to the plain path would agree with it."""
    torch.compiler.reset()  # whose limit on recompiling counts across tests
    monkeypatch.setattr(Step, "_start_over", lambda _, reason: pytest.fail(reason))
    monkeypatch.setattr(trust, "_say_once", pytest.fail)


@pytest.mark.parametrize(("device", "engine"), DEVICES, ids=NAMES)
def test_the_toy_task_is_learnt_in_bfloat16(here, monkeypatch, device, engine):
    monkeypatch.setattr(runtime, "WORTH_COMPILING_SECONDS", 0)
    config = toy_config(here, 2000, device=device, engine=engine, precision="bfloat16", systems=["scn"])
    config["model"] = {
        "preset": "demo",
        "width": 64,
        "feed_forward": 96,
        "dropout": 0.05,
    }  # heads of 16 take fused kernels
    config["train"] = {"updates": 500, "batch_tokens": 384, "validate_every": 50, "average": 3, "warmup": 80}
    config["finetune"] = {"updates": 120, "validate_every": 20, "lr": 0.002}
    target = "reverse" if device == "cpu" else "train"
    assert results(make(config, target).targets[target][0])["bleu"] > 80


@gpu
@pytest.mark.parametrize("engine", [{"compile": True}, {"cuda_graphs": True}, FAST], ids=["compile", "graphs", "both"])
@pytest.mark.parametrize("loss", [Loss(0.1), Loss(0.1, (0.5, 0.5), [SemanticKL(1, 5)])], ids=["plain", "scn"])
@pytest.mark.parametrize("optimizer", [Adam(), Muon(weight_decay=0.5)], ids=["adam", "muon"])
def test_compiled_and_replayed_updates_follow_eager_ones(loss, engine, optimizer):
    scn, training = bool(loss.terms), TRAINING.model_copy(update={"optimizer": optimizer})
    batches = [packed(60, 2 + scn, seed)[:5] for seed in range(10)]

    def losses(**options):
        setup = Setup(loss, training, torch.float32, Engine(micro_tokens=96, **EAGER | options))
        step = Step(network(scn).cuda(), setup)
        for update, batch in enumerate(batches):
            step(Update(batch, 0.002 * (update + 1), (update,), loss.weights(update)))
            yield from step.take_statistics().values()

    assert list(losses(**engine)) == pytest.approx(list(losses()), rel=0.01)


@gpu
@latent_models
def test_replayed_latent_updates_of_several_shapes_follow_eager_ones(kind, latent):
    def losses(**engine):
        model = latent_network(kind, latent, scn=True).cuda().train()
        step = Step(model, Setup(loss_for(model), TRAINING, torch.float32, Engine(**EAGER | engine)))
        for update in range(12):
            sides = SIDES if update % 2 else [side.take(np.array([0, 4])) for side in SIDES]
            step(Update(batch_for(model, sides), 0.002, (update,), [0.5, update / 12]))
            yield from step.take_statistics().values()

    assert list(losses(**FAST)) == pytest.approx(list(losses()), rel=0.01)


@gpu
@latent_models
def test_a_gpu_draws_the_variants_that_a_cpu_does(kind, latent):
    def variants(device):
        translator = Translator(Model(latent_network(kind, latent).to(device), NO_TEXT, NO_TEXT, 63))
        groups = translator.generate_ids(SIDES[0], np.arange(5), Sample(hbar=math.inf), draw_latents=True)
        return [one.ids[:5] for group in groups for one in group]

    assert variants("cuda") == variants("cpu")


@pytest.mark.parametrize(("device", "engine"), DEVICES, ids=NAMES)
def test_dropout_follows_the_seed_of_the_update(device, engine):
    batch = packed(60, 2)
    step = Step(network(dropout=0.3).to(device).train(), Setup(Loss(0), TRAINING, torch.bfloat16, Engine(**engine)))
    losses = []
    for seed in (1, 2) * 4:  # the later ones are replayed, if graphs are on
        step(Update(batch, 0, (seed,)))
        losses.append(step.take_statistics()["nll"])
    assert losses == pytest.approx(losses[:2] * 4, rel=1e-5)
    assert losses[0] != pytest.approx(losses[1], rel=1e-4)


@gpu
@pytest.mark.parametrize("graphs", [False, True])
@pytest.mark.parametrize(
    "method", [Sample(hbar=4), Beam(beam=4, length_penalty=0.6, samples=2)], ids=["sample", "beam"]
)
def test_a_gpu_decodes_what_a_cpu_does(monkeypatch, graphs, method):
    monkeypatch.setattr(Replays, "give_up", lambda _, error: pytest.fail(str(error)))
    model = network(scn=True).requires_grad_(False)
    model.decoder_norm.bias += 2.5 * model.target_embedding[EOS] / model.target_embedding[EOS].square().sum()

    def found(device):
        translator = Translator(Model(model.to(device), NO_TEXT, NO_TEXT, 63), graphs)
        texts = [sentences([1, 9, 4, 30, 2] * count, seed=seed) for seed, count in enumerate((1, 1, 200))]
        return [
            ids for text in texts for ids in translator.generate_ids(text, np.arange(len(text)), method).ids.tolist()
        ]

    same = [ours == theirs for ours, theirs in zip(found("cuda"), found("cpu"), strict=True)]
    assert all(same[:20])
    assert np.mean(same) > 0.99  # rounding turns a few near ties


@gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_train_as_one_does(here):
    config, losses = toy_config(here, device="cuda", systems=["scn"]), []
    config["model"]["dropout"] = 0
    for gpus in (1, 2):
        [path] = make(config, "train", gpus).targets["train"]
        losses.append([entry["nll"] for entry in results(path)["history"]])
        forget(path)
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
