"""Marian (OPUS-MT) checkpoints as our own Transformer."""

import math
from typing import Any

import torch

from semaug.inputs.cards import marian_obstacle
from semaug.inputs.steering import Direction
from semaug.models.architecture import Activation, Architecture
from semaug.models.folder import Model
from semaug.models.network import padded
from semaug.models.transformer import Transformer
from semaug.pretrained.checkpoint import Checkpoint
from semaug.text.sentencepieces import SentencePieceCodec

ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
# Each of our layers, and those of theirs that it joins.
ENCODER = {
    "attention.query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "attention.output": ["self_attn.out_proj"],
    "attention.norm": ["self_attn_layer_norm"],
    "feed_forward.inner": ["fc1"],
    "feed_forward.output": ["fc2"],
    "feed_forward.norm": ["final_layer_norm"],
}
DECODER = ENCODER | {
    "cross_attention.query": ["encoder_attn.q_proj"],
    "cross_attention.key_value": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_attention.output": ["encoder_attn.out_proj"],
    "cross_attention.norm": ["encoder_attn_layer_norm"],
}


def fits(checkpoint: Checkpoint) -> bool:
    """Whether we can express it: one shape for both stacks, embeddings as the output layer, no pieces for bytes."""
    model, config = checkpoint.model, checkpoint.model.config
    return bool(
        config.model_type == "marian"
        and not marian_obstacle(config.to_dict(), "<0x00>" in checkpoint.tokenizer.decoder.values())
        and torch.equal(model.lm_head.weight, model.model.decoder.embed_tokens.weight)
    )


def convert(checkpoint: Checkpoint, direction: Direction) -> Model[Transformer]:
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    start = model.generation_config.decoder_start_token_id
    source_pieces, source_ids = _reorder(tokenizer, tokenizer.encoder, None)
    target_vocabulary = tokenizer.target_encoder if tokenizer.separate_vocabs else tokenizer.encoder
    target_pieces, target_ids = _reorder(tokenizer, target_vocabulary, start)
    theirs = model.model.state_dict()
    source_table, target_table = theirs["encoder.embed_tokens.weight"], theirs["decoder.embed_tokens.weight"]
    shared = source_pieces == target_pieces and torch.equal(source_table, target_table)
    network = transformer(model, source_ids, target_ids, shared_embeddings=shared, norm="post", output_bias=True)
    source_model, target_model = (spm.serialized_model_proto() for spm in (tokenizer.spm_source, tokenizer.spm_target))
    source = SentencePieceCodec(direction.source, source_model, source_pieces, prefix=direction.prefix or "")
    target = SentencePieceCodec(direction.target, target_model, target_pieces)
    return Model(network, source, target, checkpoint.max_length)


def transformer(model: Any, source_ids: list[int], target_ids: list[int], **settings: Any) -> Transformer:
    """Our network with the weights of their Marian or M2M100, and for each of our ids the row of their id."""
    config, theirs = model.config, model.model.state_dict()
    a = Architecture(
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        width=config.d_model,
        feed_forward=config.encoder_ffn_dim,
        heads=config.encoder_attention_heads,
        dropout=config.dropout,
        source_types=len(source_ids),
        target_types=len(target_ids),
        activation=ACTIVATIONS[config.activation_function],
        **settings,
    )
    layers = {
        f"{stack}.{i}.{ours}": [f"{stack}.layers.{i}.{part}" for part in parts]
        for stack, count, names in (("encoder", a.encoder_layers, ENCODER), ("decoder", a.decoder_layers, DECODER))
        for i in range(count)
        for ours, parts in names.items()
    }
    if a.norm == "pre":
        layers |= {f"{stack}_norm": [f"{stack}.layer_norm"] for stack in ("encoder", "decoder")}
    weights = {
        f"{ours}.{kind}": torch.cat([theirs[f"{part}.{kind}"] for part in parts])
        for ours, parts in layers.items()
        for kind in ("weight", "bias")
    }
    # We always scale embeddings up. If they do not, ours are smaller, and the top norm makes up for it in the logits.
    scale = 1 if config.scale_embedding else math.sqrt(a.width)
    top = "decoder_norm" if a.norm == "pre" else f"decoder.{a.decoder_layers - 1}.feed_forward.norm"
    for kind in ("weight", "bias"):
        weights[f"{top}.{kind}"] *= scale
    weights["target_embedding"] = padded(theirs["decoder.embed_tokens.weight"][target_ids]).div_(scale)
    if a.output_bias:
        weights["output_bias"] = padded(model.final_logits_bias[0, target_ids])
    if not a.shared_embeddings:
        weights["source_embedding"] = padded(theirs["encoder.embed_tokens.weight"][source_ids]).div_(scale)
    with torch.device("meta"):
        network = Transformer(a)
    network.load_state_dict(weights, assign=True)
    return network


def _reorder(tokenizer: Any, vocabulary: dict[str, int], start: int | None) -> tuple[list[str], list[int]]:
    """The pieces that have text, and their id for each of our ids. Their decoder starts from `start`."""
    rest = dict(sorted(vocabulary.items(), key=lambda entry: entry[1]))
    eos, unk = rest.pop(tokenizer.eos_token), rest.pop(tokenizer.unk_token)
    pad = rest.pop(tokenizer.pad_token, unk)
    return list(rest), [pad, pad if start is None else start, eos, unk, *rest.values()]
