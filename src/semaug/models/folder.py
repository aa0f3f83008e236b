"""A model folder: weights as safetensors, JSON with a format version, and both languages' subwords."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from semaug.errors import SemaugError
from semaug.files import read_json, write_json
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.kinds import build
from semaug.models.network import Network
from semaug.text.codec import Codec
from semaug.text.loading import load_codec

FORMAT = 3  # what is written. Earlier formats lack the `Later` fields of the architecture

N_co = TypeVar("N_co", bound=Network, covariant=True)


class Seen(NamedTuple):
    """What training saw of the source language, where that is known."""

    longest: int | None = None  # ids of a sentence
    characters: dict[str, int] | None = None  # with their counts


@dataclass(frozen=True)
class Model(Generic[N_co]):
    """A network, with the codecs of its two languages."""

    network: N_co
    source: Codec
    target: Codec
    max_length: int  # source ids that it reads at once; a longer line is translated in parts
    seen: Seen = field(default_factory=Seen)

    def save(self: "Model[EncoderDecoder]", folder: Path) -> None:
        description = {
            "format": FORMAT,
            "source": self.source.language,
            "target": self.target.language,
            "max_length": self.max_length,
            "architecture": self.network.architecture.model_dump(),
            "seen": self.seen._asdict(),
        }
        write_json(folder / "model.json", description)
        # Not save_file, whose file only its owner can read.
        (folder / "weights.safetensors").write_bytes(save(self.network.state_dict()))
        self.source.save(folder)
        self.target.save(folder)

    @staticmethod
    def load(folder: Path) -> "Model[EncoderDecoder]":
        if not (folder / "model.json").is_file():
            raise SemaugError(f"{folder} is not a model folder: it has no model.json")
        try:
            description = read_json(folder / "model.json")
            if description["format"] not in range(1, FORMAT + 1):
                raise SemaugError(f"{folder} has model format {description['format']}, not {FORMAT}. Upgrade semaug.")
            with torch.device("meta"):
                network = build(Architecture(**Architecture.earlier() | description["architecture"]))
            network.load_state_dict(load_file(folder / "weights.safetensors"), assign=True)
            source, target = (load_codec(folder, description[side]) for side in ("source", "target"))
            a = network.architecture
            if (len(source), len(target)) != (a.source_types - a.placeholders, a.target_types - a.placeholders):
                raise ValueError("its vocabularies do not belong to its weights")
            return Model(network, source, target, description["max_length"], Seen(**description.get("seen", {})))
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise SemaugError(f"the model folder {folder} is damaged: {error}") from None
