"""Marian (OPUS-MT) checkpoints as our own Transformer."""

import math
from typing import Any

import torch
from torch import Tensor

from semaug.inputs.cards import marian_obstacle
from semaug.inputs.steering import Direction
from semaug.models.architecture import Activation, Architecture
from semaug.models.folder import Model
from semaug.models.network import aligned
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
    model, tokenizer, config = checkpoint.model, checkpoint.tokenizer, checkpoint.model.config
    start = model.generation_config.decoder_start_token_id
    source_pieces, source_ids = _reorder(tokenizer, tokenizer.encoder, None)
    target_vocabulary = tokenizer.target_encoder if tokenizer.separate_vocabs else tokenizer.encoder
    target_pieces, target_ids = _reorder(tokenizer, target_vocabulary, start)
    theirs = model.model.state_dict()
    source_table, target_table = theirs["encoder.embed_tokens.weight"], theirs["decoder.embed_tokens.weight"]
    architecture = Architecture(
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        width=config.d_model,
        feed_forward=config.encoder_ffn_dim,
        heads=config.encoder_attention_heads,
        dropout=config.dropout,
        source_types=len(source_ids),
        target_types=len(target_ids),
        shared_embeddings=source_pieces == target_pieces and torch.equal(source_table, target_table),
        norm="post",
        activation=ACTIVATIONS[config.activation_function],
        output_bias=True,
    )
    weights = {
        f"{stack}.{i}.{ours}.{kind}": torch.cat([theirs[f"{stack}.layers.{i}.{part}.{kind}"] for part in parts])
        for stack, layers, names in (
            ("encoder", config.encoder_layers, ENCODER),
            ("decoder", config.decoder_layers, DECODER),
        )
        for i in range(layers)
        for ours, parts in names.items()
        for kind in ("weight", "bias")
    }
    # We always scale embeddings up. If they do not, ours are smaller, and the top norm makes up for it in the logits.
    scale = 1 if config.scale_embedding else math.sqrt(config.d_model)
    for kind in ("weight", "bias"):
        weights[f"decoder.{config.decoder_layers - 1}.feed_forward.norm.{kind}"] *= scale
    weights["target_embedding"] = _rows(target_table, target_ids) / scale
    weights["output_bias"] = _rows(model.final_logits_bias[0], target_ids)
    if not architecture.shared_embeddings:
        weights["source_embedding"] = _rows(source_table, source_ids) / scale
    with torch.device("meta"):
        network = Transformer(architecture)
    network.load_state_dict(weights, assign=True)
    source_model, target_model = (spm.serialized_model_proto() for spm in (tokenizer.spm_source, tokenizer.spm_target))
    source = SentencePieceCodec(direction.source, source_model, source_pieces, prefix=direction.prefix or "")
    target = SentencePieceCodec(direction.target, target_model, target_pieces)
    return Model(network, source, target, checkpoint.max_length)


def _reorder(tokenizer: Any, vocabulary: dict[str, int], start: int | None) -> tuple[list[str], list[int]]:
    """The pieces that have text, and their id for each of our ids. Their decoder starts from `start`."""
    rest = dict(sorted(vocabulary.items(), key=lambda entry: entry[1]))
    eos, unk = rest.pop(tokenizer.eos_token), rest.pop(tokenizer.unk_token)
    pad = rest.pop(tokenizer.pad_token, unk)
    return list(rest), [pad, pad if start is None else start, eos, unk, *rest.values()]


def _rows(table: Tensor, ids: list[int]) -> Tensor:
    return torch.cat([table[ids], table.new_zeros(aligned(len(ids)) - len(ids), *table.shape[1:])])
