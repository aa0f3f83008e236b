"""Small latent networks and their batches, which tests share."""

from itertools import product

import pytest
import torch
from toys import documented, sentences

from semaug.data.buckets import bucket
from semaug.data.packing import pack
from semaug.data.ragged import Ragged
from semaug.decoding.batching import one_a_row
from semaug.models.architecture import Architecture
from semaug.models.kinds import build
from semaug.settings.training import Training
from semaug.training.objective import Loss
from semaug.training.terms import LatentKL, SemanticKL

CPU, META = torch.device("cpu"), torch.device("meta")
K = 3
OWN_TERM = documented("A loss term", "python")
TRAINING = Training(updates=40, batch_tokens=32, lr=0.01, warmup=5, validate_every=5, average=2)
LATENT = list(product(("transformer", "lstm"), ("sent", "sdec")))
latent_models = pytest.mark.parametrize(("kind", "latent"), LATENT)
SIDES = [sentences(lengths, 20, i) for i, lengths in enumerate([[1, 6, 3, 9, 2], [4, 2, 3, 8, 1], [5, 1, 7, 8, 2]])]


def network(kind, latent, types=20, **more):
    torch.manual_seed(0)
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "feed_forward": 12, "dropout": 0, "latent_size": K}
    shape |= {"heads": 1, "embedding_width": 8} if kind == "lstm" else {"heads": 2}
    sizes = {"source_types": types, "target_types": types, "shared_embeddings": True}
    return build(Architecture(kind=kind, latent=latent, **shape | sizes | more)).initialise().eval()


def rows(*ids):
    return one_a_row(Ragged.of(ids), CPU)


def logits_of(model, states):
    return torch.nn.functional.linear(states, *model.output)


def batch_for(model, sides):
    """Several sentences a row for a Transformer, and one with much padding for an LSTM."""
    packed = pack(sides, 16)
    return bucket(packed, 64)[0] if model.recurrent else packed


def loss_for(model):
    terms = [LatentKL(1, 10)] if model.architecture.latent else []
    return Loss(0, (0.7, 0.3), [SemanticKL(1, 10), *terms]) if model.scn else Loss(0, terms=terms)
