"""What the latents of SENT and SDEC carry: their KL, their active units, and bounds on the likelihood."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semaug.data.ragged import Ragged
from semaug.evaluation import likelihood
from semaug.evaluation.likelihood import sentence_nlls
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.latents import Draw
from semaug.models.rows import Rows

ACTIVE_VARIANCE = 0.01  # as in Burda, Grosse and Salakhutdinov's importance weighted autoencoders
ALIVE_NATS = 0.1  # a sentence: about what it takes to flag one sentence in fifty


class Terms(NamedTuple):
    """Of a batch, with one sentence a row."""

    at_means: Tensor  # -log P(y | x, z) with z at the priors' means
    reconstruction: Tensor  # its mean over z from q
    nll: Tensor  # -log P(y | x), by importance sampling
    kl: Tensor  # [sentences, 1 + positions], from z₀ on
    sentence_shifts: Tensor  # [sentences, latent size]
    word_shifts: Tensor  # [tokens, latent size]


@torch.inference_mode()
def diagnose(network: EncoderDecoder, sources: Ragged, targets: Ragged, draws: int) -> dict[str, Any]:
    """Likelihoods are in nats a target token, and the rest in nats a sentence."""
    generator = torch.Generator().manual_seed(1)
    batches = [_terms(network, *rows, draws, generator) for rows in likelihood.batches(network, sources, targets)]
    lengths = torch.from_numpy(targets.lengths + 1)
    count, tokens, longest = len(targets), int(lengths.sum()), int(lengths.max())
    at_means, reconstruction, nll = (float(sum(batch[i].sum() for batch in batches)) for i in range(3))
    kl = torch.zeros(1 + longest)
    for batch in batches:
        kl[: batch.kl.shape[1]] += batch.kl.sum(0).cpu()
    reaching = (lengths >= torch.arange(1 + longest)[:, None]).sum(1)
    chained = network.word_latent is not None
    information = (nll - reconstruction) / count
    return {
        "sentences": count,
        "draws": draws,
        "negative_elbo": (reconstruction + float(kl.sum())) / tokens,
        "nll": nll / tokens,
        "nll_at_means": at_means / tokens,
        "kl": float(kl.sum()) / count,
        "sentence_kl": float(kl[0]) / count,
        "information": information,
        "kl_by_position": (kl / reaching)[: None if chained else 1].tolist(),
        "units": network.architecture.latent_size,
        "active_sentence_units": _active([batch.sentence_shifts for batch in batches]),
        "active_word_units": _active([batch.word_shifts for batch in batches]) if chained else None,
        "collapsed": min(information, float(kl.sum()) / count) < ALIVE_NATS,
    }


def _terms(network: EncoderDecoder, source: Rows, target: Rows, draws: int, generator: torch.Generator) -> Terms:
    states, real = network.read(source, slots=2), target.segments > 0
    nlls, log_weights, kls = [], [], []
    for _ in range(draws):
        noise = torch.randn(len(real), *network.noise_shape(real.shape[1]), generator=generator).to(network.device)
        forced = network.forward(states, source, target, noise, infer=True)
        assert forced.sentence is not None
        nlls.append(sentence_nlls(network, forced.states, target))
        log_weights.append(forced.total(Draw.log_weight, target)[:, 1] - nlls[-1])
        words = [] if forced.words is None else [forced.words.kl() * real]
        kls.append(torch.cat([forced.sentence.kl()[:, 1:2], *words], 1))
    assert forced.sentence is not None
    return Terms(
        at_means=sentence_nlls(network, network.forward(states, source, target).states, target),
        reconstruction=torch.stack(nlls).mean(0),
        nll=math.log(draws) - torch.stack(log_weights).logsumexp(0),
        kl=torch.stack(kls).mean(0),
        sentence_shifts=_shift(forced.sentence)[:, 1],
        word_shifts=torch.empty(0) if forced.words is None else _shift(forced.words)[real],
    )


def _shift(draw: Draw) -> Tensor:
    """How far the target moves the mean. Priors are learnt, so it is measured from theirs and in their σ."""
    return (draw.posterior.mean - draw.prior.mean) / draw.prior.sigma


def _active(shifts: list[Tensor]) -> int:
    return int((torch.cat(shifts).var(0, correction=0) > ACTIVE_VARIANCE).sum())
