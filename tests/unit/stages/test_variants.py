"""Varied translations, and what the report says of them."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sacrebleu
import torch
from latent_toys import latent_models, logits_of, network, rows
from torch.nn.functional import cross_entropy
from toys import ENGLISH, GERMAN, make, results, semaug, toy_config, write_corpus, write_lines

from semaug import SemaugError, load
from semaug.data.ragged import Ragged
from semaug.evaluation.latents import diagnose
from semaug.evaluation.variants import of_model, of_translators
from semaug.plan.plan import Plan
from semaug.settings.config import parse_config

LSTM = {"preset": "lstm", "width": 32, "feed_forward": 16, "embedding_width": 16, "dropout": 0}


@latent_models
def test_the_elbo_lies_below_the_integrated_likelihood_and_importance_sampling_reaches_it(kind, latent):
    """With latents of one dimension and two target tokens, the integral has at most three dimensions."""
    model = network(kind, latent, latent_size=1, encoder_layers=1).requires_grad_(False)
    for name, weights in model.named_parameters():
        weights *= 0.5 if "prior" in name or "posterior" in name else 1  # so that q is a fair proposal
    nodes, weights = (torch.tensor(part) for part in np.polynomial.hermite_e.hermegauss(12))
    grid = torch.tensor(list(product(range(12), repeat=3 if latent == "sdec" else 1)))
    source, target = rows(*[[5, 6]] * len(grid)), rows(*[[7]] * len(grid))
    noise = torch.cat([nodes[grid[:, :1]].expand(-1, model.slots(2)), nodes[grid[:, 1:]]], 1)[..., None].float()
    logits = logits_of(model, model.forward(model.encode(source), source, target, noise, infer=False).states)
    likelihoods = (-cross_entropy(logits.mT, target.tokens, reduction="none").sum(1)).exp()
    exact = -math.log((weights / weights.sum())[grid].prod(1) @ likelihoods.double()) / 2

    found = diagnose(model, Ragged.of([[5, 6]] * 100), Ragged.of([[7]] * 100), 40)
    assert abs(found["nll"] - exact) < (found["negative_elbo"] - exact) / 3
    assert sum(found["kl_by_position"]) == pytest.approx(found["kl"])


def test_a_posterior_that_ignores_the_target_is_called_collapsed():
    model = network("lstm", "sdec").requires_grad_(False)
    for latent in (model.sentence_latent, model.word_latent):
        for layer in (*latent.prior.children(), *latent.posterior.children()):
            layer.weight.zero_()
    found = diagnose(model, Ragged.of([[5, 6], [7]]), Ragged.of([[8], [9, 10, 11]]), 8)
    assert (found["collapsed"], found["kl"], found["active_sentence_units"], found["active_word_units"]) == (
        True,
        0,
        0,
        0,
    )


def test_the_measures_of_variation():
    a, b, c = "the cat sat on the mat", "the cat sat on a red mat", "a dog sat on the mat today"

    def bleu(hypotheses, *references):
        return pytest.approx(sacrebleu.corpus_bleu(hypotheses, references).score)

    assert of_model([[a, b]], [[b, c]], "en") == {
        "bleu": bleu([a, b], [b, b], [c, c]),
        "bleu_one_out": bleu([a, b], [c, b]),
        "pairwise_bleu": bleu([a, b], [b, a]),
        "edit_distance": 2,
        "distinct": 1,
    }
    same = of_model([[a, a]], [[b]], "en")
    assert (same["bleu_one_out"], round(same["pairwise_bleu"]), same["edit_distance"], same["distinct"]) == (
        None,
        100,
        0,
        0.5,
    )
    assert of_translators([[a, b, c], [a]], "en")["bleu_one_out"] == bleu([a, b, c], [b, a, a], [c, c, b])
    assert of_translators([[a], [b]], "en") is None


def two_translations(folder, model, systems):
    """Each source may be translated into words or into digits."""
    numbers = [row for row in product(range(6), repeat=3) if len(set(row)) == 3]
    np.random.default_rng(0).shuffle(numbers)
    sources = [" ".join(ENGLISH[i] for i in row) for row in numbers]
    targets = [[" ".join(GERMAN[i] for i in row), " ".join(str(i + 1) for i in row)] for row in numbers]
    config = toy_config(folder, systems=systems, model=model, hbar=[], samples=8, clean={"overlap": False})
    pairs = [(source, target) for source, both in zip(sources, targets, strict=True) for target in both]
    for name, part in {"train": pairs[20:], "valid": pairs[:20]}.items():
        write_corpus(folder / name, part)
    for name, lines in {"en": sources, "a": [a for a, _ in targets], "b": [b for _, b in targets]}.items():
        write_lines(folder / f"both.{name}", lines[:10])
    config["data"]["test"] = {"both": {"source": "both.en", "target": ["both.a", "both.b"]}}
    config["train"] = {
        "updates": 400,
        "batch_tokens": 256,
        "validate_every": 100,
        "average": 1,
        "lr": 0.008,
        "label_smoothing": 0,
        "warmup": 40,
    }
    config["finetune"] = {"updates": 10, "validate_every": 10}
    return config, sources[:10], targets[:10]


@latent_models
def test_drawn_latents_give_both_valid_translations(here, kind, latent):
    """Without free nats the posterior collapses on a third of the seeds, and a processor's rounding decides which."""
    shape = (
        LSTM
        if kind == "lstm"
        else {"preset": "demo", "width": 32, "feed_forward": 32, "encoder_layers": 1, "dropout": 0}
    )
    config, sources, targets = two_translations(here, shape | {"latent_size": 2, "free_nats": 1}, [latent])
    [path] = make(config, "train").targets["train"]
    last = results(path)["history"][-1]
    assert last["beta"] == 1
    assert last["latent_kl"] > 0.1
    groups = load(path / "model").variants(sources, 20)
    assert sum(set(group) >= set(both) for group, both in zip(groups, targets, strict=True)) >= 8
    assert sum(one in both for group, both in zip(groups, targets, strict=True) for one in group) > 0.8 * 200


def test_the_report_and_the_command_line_show_variants(here):
    config, sources, _ = two_translations(here, LSTM | {"latent_size": 2}, ["baseline", "sdec"])
    config["train"] |= {"updates": 4, "validate_every": 2}
    config["finetune"] = {"updates": 2}
    view = make(config, "report").view
    variants, latents = (pd.read_csv(view["tables"] / name, sep="\t") for name in ("variation.tsv", "posteriors.tsv"))
    assert [*zip(variants.system, variants.method, strict=True)] == [
        *product(["baseline"], ["beam", "controllable"]),
        *product(["sdec"], ["beam", "controllable", "latents"]),
        ("references", "translators"),
    ]
    assert list(latents.system) == ["sdec"]
    page = view["report.html"].read_text()
    assert "human translators" in page
    assert ("The posterior of sdec has collapsed" in page) == latents.collapsed[0]

    model, text = view["models/sdec"], "\n".join(sources).encode()
    done = semaug(here, "translate", "--model", model, "--variants", 3, "--seed", 5, stdin=text)
    assert done.out.splitlines() == [one for group in load(model).variants(sources, 3, seed=5) for one in group]
    assert (
        "neither --beam" in semaug(here, "translate", "--model", model, "--variants", 3, "--beam", 4, check=False).err
    )


def test_an_lstm_writes_synthetic_sources_and_takes_the_scn_and_latents_together(here):
    both = {"name": "both", "base": "scn", "model": {"latent": "sdec", "latent_size": 2}}
    plan = make(toy_config(here, 60, model=LSTM, systems=[both]), "train")
    reverse, system = (load(plan.view[f"models/{name}"]).model.network.architecture for name in ("reverse", "both"))
    assert [(one.kind, one.scn, one.latent) for one in (reverse, system)] == [
        ("lstm", False, None),
        ("lstm", True, "sdec"),
    ]
    assert {"kl", "gate", "latent_kl"} <= results(plan.targets["train"][0])["history"][-1].keys()


def test_the_latents_settings_leave_other_systems_alone(here):
    config = toy_config(here, systems=["baseline"])
    sized = config | {"model": config["model"] | {"latent_size": 5, "free_nats": 1}}
    assert Plan(parse_config(sized)).targets["train"] == Plan(parse_config(config)).targets["train"]


@pytest.mark.parametrize(
    ("model", "message"), [(LSTM | {"heads": 2}, "one head"), ({"embedding_width": 8}, "belongs to the LSTM")]
)
def test_a_size_of_the_other_kind_of_network_is_refused(here, model, message):
    with pytest.raises(SemaugError, match=message):
        parse_config(toy_config(here, model=model))
