"""A plain Transformer as a CTranslate2 model."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.models.transformer import Transformer
from semaug.pretrained.seq2seq import Seq2Seq
from semaug.pretrained.tokens import Tokens, names
from semaug.text.codec import BOS, EOS, PAD, UNK

POSITIONS = 1024 + EXTRA_LENGTH  # CTranslate2 reads 1,024 tokens of a line by default, and no model of ours more
BANNED = -1e4  # as a logit, within the range of float16
ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "swish": "SWISH"}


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
    elif not isinstance(network, Transformer):
        reason = "CTranslate2 has no recurrent networks"
    elif network.architecture.scn:
        reason = "CTranslate2 has nothing like the SCN between encoder and decoder. Export a baseline or syn system"
    elif latent := network.architecture.latent:
        reason = f"CTranslate2's decoder takes no latent variables, which {latent.upper()} needs"
    else:
        return network
    raise SemaugError(f"this model cannot be exported: {reason}.")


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
