"""A plain Transformer as a CTranslate2 model."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import torch
from torch import nn

from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.layers import CrossAttention, DecoderLayer, EncoderLayer, FeedForward, SelfAttention
from semaug.models.network import Network
from semaug.models.transformer import Transformer
from semaug.ops.dropout import Dropout
from semaug.ops.linear import Linear
from semaug.pretrained.seq2seq import Seq2Seq
from semaug.pretrained.tokens import Tokens, names
from semaug.text.codec import BOS, EOS, PAD, UNK

POSITIONS = 1024 + EXTRA_LENGTH  # CTranslate2 reads 1,024 tokens of a line by default, and no model of ours more
BANNED = -1e4  # as a logit, within the range of float16
ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "swish": "SWISH"}

# What `write_network` expresses. Any other setting must have its default, and there may be no other layer or weight.
SETTINGS = {
    *("encoder_layers", "decoder_layers", "width", "feed_forward", "heads", "dropout"),
    *("source_types", "target_types", "shared_embeddings", "output_bias", "placeholders"),
    *("latent_size", "kl_anneal", "free_nats"),  # which do nothing without `latent`
}
CHOICES = {"norm": ("pre", "post"), "activation": tuple(ACTIVATIONS)}
LAYERS = (
    *(Transformer, EncoderLayer, DecoderLayer, SelfAttention, CrossAttention, FeedForward),
    *(Linear, Dropout, nn.LayerNorm, nn.Identity, nn.ModuleList),
)
WEIGHTS = re.compile(
    r"source_embedding|target_embedding|output_bias|(encoder_norm|decoder_norm|(en|de)coder\.\d+\."
    r"(attention\.query_key_value|cross_attention\.(query|key_value)|feed_forward\.inner"
    r"|(attention|cross_attention|feed_forward)\.(norm|output)))\.(weight|bias)"
)


def export(model: Model[Network], folder: Path) -> None:
    """Write the network, and what `Tokens` needs. The folder appears whole or not at all."""
    network = expressible(model.network)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise SemaugError(f"{folder} exists already. Give a new or empty folder.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (partial := Path(scratch, "model")).mkdir()
        write_network(network, names(model.source), names(model.target), partial)
        Tokens.save(partial, model.source, model.target, model.max_length)
        partial.replace(folder)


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


@torch.inference_mode()
def write_network(network: Transformer, source: Sequence[str], target: Sequence[str], folder: Path) -> None:
    """`source` and `target` name each id."""
    with extra("export", "exporting"):
        from ctranslate2.specs import Activation, TransformerSpec

    a = network.eval().architecture
    spec = TransformerSpec.from_config(
        (a.encoder_layers, a.decoder_layers),
        a.heads,
        pre_norm=a.norm == "pre",
        activation=Activation[ACTIVATIONS[a.activation]],
    )
    places = torch.arange(POSITIONS)
    sinusoids = network.embed(torch.zeros(1, a.width), torch.zeros_like(places), places)
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = sinusoids.numpy()
        if a.norm == "pre":
            _norm(stack.layer_norm, network.get_submodule(f"{side}_norm"))
        for theirs, ours in zip(stack.layer, getattr(network, side), strict=True):
            own, ffn = theirs.self_attention, theirs.ffn
            _block(own, own.linear, ours.attention, ["query_key_value", "output"])
            _block(ffn, [ffn.linear_0, ffn.linear_1], ours.feed_forward, ["inner", "output"])
            if side == "decoder":
                cross = theirs.attention
                _block(cross, cross.linear, ours.cross_attention, ["query", "key_value", "output"])

    weight, bias = network.output
    bans = torch.zeros(len(weight)).index_fill(0, torch.tensor([PAD, BOS, UNK]), BANNED)
    source_embedding = weight if network.source_embedding is None else network.source_embedding
    spec.encoder.embeddings[0].weight = _array(source_embedding[: len(source)])
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = _array(weight[: len(target)])
    spec.decoder.projection.bias = _array((bans if bias is None else bans + bias)[: len(target)])
    spec.register_source_vocabulary(list(source))
    spec.register_target_vocabulary(list(target))
    config = spec.config
    config.bos_token = config.decoder_start_token = target[BOS]
    config.eos_token, config.unk_token, config.add_source_eos = target[EOS], target[UNK], True
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy()


def _norm(theirs: Any, ours: Any) -> None:
    theirs.gamma, theirs.beta = _array(ours.weight), _array(ours.bias)


def _block(theirs: Any, linears: list[Any], ours: nn.Module, parts: list[str]) -> None:
    _norm(theirs.layer_norm, ours.norm)
    for linear, part in zip(linears, parts, strict=True):
        linear.weight, linear.bias = (_array(ours.get_parameter(f"{part}.{kind}")) for kind in ("weight", "bias"))
