"""A semaug model folder as a CTranslate2 model. Each token is named by its id."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec
from safetensors.numpy import load_file

from benchmarks.workers.task import Task, serve

POSITIONS = 2048
BANNED = -1e4  # as a logit, within the range of float16


def convert(task: Task) -> None:
    shape = json.loads(Path(task.model, "model.json").read_text())["architecture"]
    weights = load_file(Path(task.model, "weights.safetensors"))
    spec = TransformerSpec.from_config((shape["encoder_layers"], shape["decoder_layers"]), shape["heads"])

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def block(part: Any, linears: list[Any], name: str, names: list[str]) -> None:
        norm(part.layer_norm, f"{name}.norm")
        for linear, ours in zip(linears, names, strict=True):
            linear.weight, linear.bias = weights[f"{name}.{ours}.weight"], weights[f"{name}.{ours}.bias"]

    angles = np.arange(POSITIONS)[:, None] * 10_000 ** (np.arange(0, shape["width"], 2) / -shape["width"])
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
        norm(stack.layer_norm, f"{side}_norm")
        for i, layer in enumerate(stack.layer):
            own, ffn = layer.self_attention, layer.ffn
            block(own, own.linear, f"{side}.{i}.attention", ["query_key_value", "output"])
            block(ffn, [ffn.linear_0, ffn.linear_1], f"{side}.{i}.feed_forward", ["inner", "output"])
            if side == "decoder":
                cross = layer.attention
                block(cross, cross.linear, f"{side}.{i}.cross_attention", ["query", "key_value", "output"])

    source = weights.get("source_embedding", weights["target_embedding"])[: shape["source_types"]]
    target = weights["target_embedding"][: shape["target_types"]]
    spec.encoder.embeddings[0].weight = source
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = target
    spec.decoder.projection.bias = np.zeros(len(target), np.float32)
    spec.decoder.projection.bias[[task.pad, task.bos, task.unk]] = BANNED
    spec.register_source_vocabulary(list(map(str, range(len(source)))))
    spec.register_target_vocabulary(list(map(str, range(len(target)))))
    config = spec.config
    config.bos_token = config.decoder_start_token = str(task.bos)
    config.eos_token, config.unk_token, config.add_source_eos = str(task.eos), str(task.unk), True
    spec.validate()
    spec.optimize()
    spec.save(task.converted)


if __name__ == "__main__":
    serve(convert)
