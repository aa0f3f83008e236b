"""A plain Transformer in CTranslate2's format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from semaug.extras import extra
from semaug.models.transformer import Transformer
from semaug.pretrained.plain import output_bias, sinusoids
from semaug.text.codec import BOS, EOS, UNK

ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "swish": "SWISH"}


@torch.inference_mode()
def write_network(
    network: Transformer, source: Sequence[str], target: Sequence[str], folder: Path, quantization: str | None = None
) -> None:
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
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = sinusoids(network).numpy()
        if a.norm == "pre":
            _norm(stack.layer_norm, network.get_submodule(f"{side}_norm"))
        for theirs, ours in zip(stack.layer, getattr(network, side), strict=True):
            own, ffn = theirs.self_attention, theirs.ffn
            _block(own, own.linear, ours.attention, ["query_key_value", "output"])
            _block(ffn, [ffn.linear_0, ffn.linear_1], ours.feed_forward, ["inner", "output"])
            if side == "decoder":
                cross = theirs.attention
                _block(cross, cross.linear, ours.cross_attention, ["query", "key_value", "output"])

    spec.encoder.embeddings[0].weight = _array(network.source_table[: len(source)])
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = _array(network.target_embedding[: len(target)])
    spec.decoder.projection.bias = _array(output_bias(network)[: len(target)])
    spec.register_source_vocabulary(list(source))
    spec.register_target_vocabulary(list(target))
    config = spec.config
    config.bos_token = config.decoder_start_token = target[BOS]
    config.eos_token, config.unk_token, config.add_source_eos = target[EOS], target[UNK], True
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy()


def _norm(theirs: Any, ours: Any) -> None:
    theirs.gamma, theirs.beta = _array(ours.weight), _array(ours.bias)


def _block(theirs: Any, linears: list[Any], ours: nn.Module, parts: list[str]) -> None:
    _norm(theirs.layer_norm, ours.norm)
    for linear, part in zip(linears, parts, strict=True):
        linear.weight, linear.bias = (_array(ours.get_parameter(f"{part}.{kind}")) for kind in ("weight", "bias"))
