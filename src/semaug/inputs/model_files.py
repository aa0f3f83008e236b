"""Telling from a folder's files which kind of model it holds, and refusing the others by name."""

from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.files import read_json

OURS = "semaug"
CHAT_TEMPLATE = "chat_template.jinja"
DESCRIPTIONS = ["*.json", "*.txt", "*.spm", "*.model", CHAT_TEMPLATE]  # settings, vocabularies and subwords
SAFE_WEIGHTS, PICKLED_WEIGHTS = "*.safetensors", "pytorch_model*.bin"
SUPPORTED = "semaug loads its own model folders, and Hugging Face sequence-to-sequence and language models for text"

# In order, since a folder may have the files of several.
FOREIGN = {
    "adapter_config.json": "a PEFT adapter. Merge it into its base model first",
    "model.bin": "a CTranslate2 model. Give the model that it was converted from",
    "*.npz": "a native Marian model. Give its Hugging Face form, which OPUS-MT publishes too",
    "params.*": "a Sockeye model",
    "*.onnx": "an ONNX model",
    "*.gguf": "a GGUF model",
    "*.h5": "a TensorFlow model",
    "*.msgpack": "a Flax model",
    "dict.*.txt": "a fairseq checkpoint",
    "*.pt": "a pickled checkpoint, as fairseq and OpenNMT write them",
}
NOT_TEXT = ("num_mel_bins", "audio_config", "conv_dim", "vision_config", "image_size")  # keys of config.json


def needed(names: Collection[str]) -> list[str]:
    """The files that make the model."""
    return sorted(weights(names) + [name for pattern in DESCRIPTIONS for name in _matching(names, pattern)])


def weights(names: Collection[str]) -> list[str]:
    """Safetensors wherever there are some."""
    return _matching(names, SAFE_WEIGHTS) or _matching(names, PICKLED_WEIGHTS)


def parameters(sizes: Mapping[str, int]) -> int:
    """An estimate from the sizes of the files, taking weights to be float32."""
    return sum(sizes[name] for name in weights(sizes)) // 4


def family(model: str, names: Collection[str], fetch: Callable[[str], Path]) -> str:
    """`semaug`, or transformers' name for the architecture. `fetch` gives the path of one of the files `names`."""
    if "model.json" in names:
        return OURS
    if "config.json" not in names or not weights(names):
        refuse_foreign(model, names)
        lacking = "no weights" if "config.json" in names else "no model.json, nor Hugging Face's config.json"
        raise SemaugError(f"{model} is not a model folder: it has {lacking}")
    try:
        config = dict(read_json(fetch("config.json")))
    except (ValueError, TypeError) as error:
        raise SemaugError(f"config.json of {model} is damaged: {error}") from None
    name = config.get("model_type")
    if not isinstance(name, str):
        problem = "is not a Hugging Face model: its config.json has no model_type"
    elif "auto_map" in config:
        problem = f"({name}) brings its own Python code, which semaug never runs"
    elif name.endswith("-encoder-decoder") or any(key in config for key in NOT_TEXT):
        problem = f"({name}) is a model for speech or images"
    elif not config.get("is_encoder_decoder") and not is_causal(config):
        problem = f"({name}) cannot write text: `architectures` in its config.json names no causal language model"
    else:
        return name
    raise SemaugError(f"{model} {problem}. {SUPPORTED}.")


def is_causal(config: Mapping[str, Any]) -> bool:
    """Whether a config.json describes a decoder-only language model."""
    named = any(str(name).endswith(("ForCausalLM", "LMHeadModel")) for name in config.get("architectures") or [])
    return named and not config.get("is_encoder_decoder")


def refuse_foreign(model: str, names: Collection[str]) -> None:
    for pattern, description in FOREIGN.items():
        if _matching(names, pattern):
            raise SemaugError(f"{model} is {description}. {SUPPORTED}.")


def _matching(names: Collection[str], pattern: str) -> list[str]:
    return [name for name in names if fnmatchcase(name, pattern) and "/" not in name and not name.startswith(".")]
