"""The plain Transformer, which other libraries have too: what counts as one, and the tables that they need."""

import re
from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor, nn

from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.errors import SemaugError
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.layers import CrossAttention, DecoderLayer, EncoderLayer, FeedForward, SelfAttention
from semaug.models.network import Network
from semaug.models.transformer import Transformer
from semaug.ops.dropout import Dropout
from semaug.ops.linear import Linear
from semaug.pretrained.seq2seq import Seq2Seq
from semaug.text.codec import BOS, PAD, UNK

POSITIONS = 1024 + EXTRA_LENGTH  # CTranslate2 reads 1,024 tokens of a line by default, and no model of ours more
BANNED = -1e4  # as a logit, within the range of float16

# What the exports express. Any other setting must have its default, and there may be no other layer or weight.
SETTINGS = {
    *("encoder_layers", "decoder_layers", "width", "feed_forward", "heads", "dropout"),
    *("source_types", "target_types", "shared_embeddings", "output_bias", "placeholders"),
    *("latent_size", "kl_anneal", "free_nats"),  # which do nothing without `latent`
}
CHOICES = {"norm": ("pre", "post"), "activation": ("relu", "gelu", "swish")}
LAYERS = (
    *(Transformer, EncoderLayer, DecoderLayer, SelfAttention, CrossAttention, FeedForward),
    *(Linear, Dropout, nn.LayerNorm, nn.Identity, nn.ModuleList),
)
WEIGHTS = re.compile(
    r"source_embedding|target_embedding|output_bias|(encoder_norm|decoder_norm|(en|de)coder\.\d+\."
    r"(attention\.query_key_value|cross_attention\.(query|key_value)|feed_forward\.inner"
    r"|(attention|cross_attention|feed_forward)\.(norm|output)))\.(weight|bias)"
)


def expressible(network: Network) -> Transformer:
    if isinstance(network, Seq2Seq):
        reason = "it runs through transformers. CTranslate2's own ct2-transformers-converter takes most such models"
    elif extra_part := next(_beyond_plain(network), None):
        reason = f"it has {extra_part}, and only a plain Transformer can be, such as a baseline or syn system"
    else:
        return cast(Transformer, network)
    raise SemaugError(f"this model cannot be exported: {reason}.")


def _beyond_plain(network: Network) -> Iterator[str]:
    if isinstance(network, EncoderDecoder):
        for key, value in network.architecture.model_dump(exclude=SETTINGS, exclude_defaults=True).items():
            if value not in CHOICES.get(key, ()):
                yield f"the setting {key}: {str(value).lower()}"
    yield from (f"a layer {type(layer).__name__}" for layer in network.modules() if type(layer) not in LAYERS)
    yield from (f"the weight {name}" for name in network.state_dict() if not WEIGHTS.fullmatch(name))


def sinusoids(network: Transformer) -> Tensor:
    places = torch.arange(POSITIONS)
    return network.eval().embed(torch.zeros(1, network.architecture.width), torch.zeros_like(places), places)


def output_bias(network: Transformer) -> Tensor:
    """The output layer's bias, with the bans of decoding in it."""
    weight, bias = network.output
    bans = torch.zeros(len(weight)).index_fill(0, torch.tensor([PAD, BOS, UNK]), BANNED)
    return bans if bias is None else bans + bias
