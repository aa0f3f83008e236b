"""A plain Transformer in transformers' format: as Pegasus if it is pre-norm, and as Marian if it is post-norm.

Both have one table of embeddings. If our two sides have their own, the target's follows the source's, whose ids are
then banned as outputs.
"""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.extras import extra
from semaug.files import write_json
from semaug.models.folder import Model
from semaug.models.transformer import Transformer
from semaug.pretrained import tokenizer_file
from semaug.pretrained.marian import DECODER, ENCODER
from semaug.pretrained.plain import BANNED, POSITIONS, output_bias, sinusoids
from semaug.pretrained.tokens import CONTROLS, names
from semaug.text.codec import BOS, EOS, PAD, SPECIALS, UNK

FAMILIES = {"pre": ("pegasus", "PegasusForConditionalGeneration"), "post": ("marian", "MarianMTModel")}


@torch.inference_mode()
def write(model: Model[Transformer], folder: Path) -> None:
    with extra("pretrained", "exporting for transformers"):
        from transformers import AutoConfig

    network, source, target, a = model.network, model.source, model.target, model.network.architecture
    shared = a.shared_embeddings and source.pieces == target.pieces
    outputs = [tokenizer_file.TARGET * (not shared) + name for name in names(target)]
    tokenizer = tokenizer_file.build(source, target, [] if shared else outputs, ending=[CONTROLS[EOS]])
    tokenizer.add_special_tokens([*CONTROLS, *outputs[:SPECIALS]])
    tokenizer.save(str(folder / tokenizer_file.FILE))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "pad_token": CONTROLS[PAD],
        "eos_token": CONTROLS[EOS],
        "unk_token": CONTROLS[UNK],
        "split_special_tokens": True,  # so that no text becomes one
        "clean_up_tokenization_spaces": False,
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": model.max_length + 1,
    }
    write_json(folder / "tokenizer_config.json", settings)

    size, first = tokenizer.get_vocab_size(), tokenizer.get_vocab()[outputs[0]]
    table, bias = network.source_table[UNK].repeat(size, 1), torch.full((1, size), BANNED)
    table[: len(source)] = network.source_table[: len(source)]
    table[first : first + len(target)] = network.target_embedding[: len(target)]
    bias[0, first : first + len(target)] = output_bias(network)[: len(target)]
    weights = {"model.shared.weight": table, "final_logits_bias": bias, **_stacks(network)}
    (folder / "model.safetensors").write_bytes(save(weights, {"format": "pt"}))

    family, architecture = FAMILIES[a.norm]
    ids = {"pad_token_id": PAD, "decoder_start_token_id": first + BOS, "eos_token_id": first + EOS}
    AutoConfig.for_model(
        family,
        architectures=[architecture],
        vocab_size=size,
        d_model=a.width,
        encoder_layers=a.encoder_layers,
        decoder_layers=a.decoder_layers,
        encoder_ffn_dim=a.feed_forward,
        decoder_ffn_dim=a.feed_forward,
        encoder_attention_heads=a.heads,
        decoder_attention_heads=a.heads,
        activation_function=a.activation,
        dropout=a.dropout,
        scale_embedding=True,
        max_position_embeddings=POSITIONS,
        forced_eos_token_id=None,
        **ids,
    ).save_pretrained(folder)
    limit = min(model.max_length + EXTRA_LENGTH, POSITIONS - 1)
    write_json(folder / "generation_config.json", ids | {"min_new_tokens": 1, "max_new_tokens": limit})


def _stacks(network: Transformer) -> dict[str, Tensor]:
    """The encoder's and the decoder's weights, under their names."""
    ours, theirs = network.state_dict(), {}
    for stack, layout in (("encoder", ENCODER), ("decoder", DECODER)):
        layers = {
            f"{stack}.{i}.{name}": [f"layers.{i}.{part}" for part in parts]
            for i in range(len(getattr(network, stack)))
            for name, parts in layout.items()
        }
        if network.architecture.norm == "pre":
            layers[f"{stack}_norm"] = ["layer_norm"]
        theirs[f"model.{stack}.embed_positions.weight"] = sinusoids(network)
        for name, parts in layers.items():
            for kind in ("weight", "bias"):
                for part, weight in zip(parts, ours[f"{name}.{kind}"].chunk(len(parts)), strict=True):
                    theirs[f"model.{stack}.{part}.{kind}"] = weight.clone()
    return theirs
