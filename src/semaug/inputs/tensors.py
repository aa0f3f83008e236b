"""A glance at files of weights, without torch: whether they hold an output layer beside the embeddings."""

import json
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterable
from typing import IO, Any

HEAD = "lm_head.weight"
EMBEDDINGS = ("model.shared.weight", "model.decoder.embed_tokens.weight", "model.encoder.embed_tokens.weight")
SAMPLE_BYTES = 4096
LONGEST_HEADER = 100_000_000  # safetensors' own limit


def has_own_head(files: Iterable[tuple[str, IO[bytes]]]) -> bool:
    """Whether a Marian model's files, each with its name, store an output layer that is none of its embeddings."""
    starts: dict[str, object] = {}
    for name, file in files:
        starts |= _safetensors(file) if name.endswith(".safetensors") else _pickled(file)
    embeddings = [starts[name] for name in EMBEDDINGS if name in starts]
    return HEAD in starts and bool(embeddings) and starts[HEAD] not in embeddings


def _safetensors(file: IO[bytes]) -> dict[str, object]:
    """The first bytes of the head and of the embeddings."""
    length = int.from_bytes(file.read(8), "little")
    header = json.loads(file.read(min(length, LONGEST_HEADER)))
    starts: dict[str, object] = {}
    for name in header.keys() & {HEAD, *EMBEDDINGS}:
        begin, end = header[name]["data_offsets"]
        file.seek(8 + length + begin)
        starts[name] = file.read(min(SAMPLE_BYTES, end - begin))
    return starts


def _pickled(file: IO[bytes]) -> dict[str, object]:
    """The same for the archives of `torch.save`. Before torch 1.6 it wrote none, and a storage's name must do."""
    if not zipfile.is_zipfile(file):
        file.seek(0)
        *_, storages = (_Storages(file).load() for _ in range(4))  # after a magic number, a version and a byte order
        return dict(storages)
    archive = zipfile.ZipFile(file)
    root = archive.namelist()[0].split("/")[0]
    storages = _Storages(archive.open(f"{root}/data.pkl")).load()
    wanted = storages.keys() & {HEAD, *EMBEDDINGS}
    return {name: archive.open(f"{root}/data/{storages[name]}").read(SAMPLE_BYTES) for name in wanted}


class _Storages(pickle.Unpickler):
    """Reads a state dict with the name of its storage in place of each tensor. Nothing that the file names is run."""

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else lambda storage, *_: storage

    def persistent_load(self, storage: Any) -> Any:
        return storage[2]  # "storage", its type, its name, its device, its size
