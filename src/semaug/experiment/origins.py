"""Pretrained models, known by their content or by their commit."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128, xxh3_128_hexdigest

from semaug.errors import SemaugError
from semaug.experiment import formats, hub
from semaug.experiment.datasets import SETTLED_SECONDS
from semaug.experiment.settings import Section
from semaug.experiment.store import STORE
from semaug.files import read_json, write_json


class Steering(Section):
    """How a model that knows several languages or tasks is told which one is meant."""

    prefix: str | None = None  # before each line, as for T5
    source_code: str | None = None  # the model's own name for the language that it reads, such as eng_Latn
    target_code: str | None = None


class Pretrained(Steering):
    model: str = Field(min_length=1)  # a folder, or owner/name on the Hugging Face hub
    revision: str | None = None  # a branch, tag or commit on the hub


class Origin(Pretrained):
    identity: str  # the commit, or a digest of the folder
    family: str
    on_hub: bool
    parameters: int  # estimated from the size of the weights

    @classmethod
    def resolve(cls, given: Pretrained) -> Self:
        """Identify and check a model, unless that has been done here before."""
        if not (on_hub := hub.is_hub_name(given.model)):
            found = _scan(given)
        elif (memo := _memo(given.model, given.revision)).exists():
            found = read_json(memo)
        else:
            write_json(memo, found := _summary(*hub.describe(given.model, given.revision)))
        return cls(**given.model_dump(), **found, on_hub=on_hub)

    @property
    def label(self) -> str:
        return "".join(filter(str.isalnum, self.family))

    @property
    def kind(self) -> Literal["semaug", "marian", "transformers"]:
        """The first two run in our own engine, and so can be trained further."""
        return "semaug" if self.family == formats.OURS else "marian" if self.family == "marian" else "transformers"

    def fetch(self) -> Path:
        """The folder of the model that was resolved."""
        if self.on_hub:
            return hub.download(self.model, self.identity)
        if _scan(self)["identity"] != self.identity:
            raise SemaugError(f"{self.model} has changed since this run was planned. Start the run again.")
        return local_folder(self)

    @model_serializer(mode="wrap")
    def _by_content(self, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        keyed = ("identity", *Steering.model_fields)
        return {name: getattr(self, name) for name in keyed} if info.context == "key" else whole(self)


def local_folder(given: Pretrained) -> Path:
    folder = Path(given.model).expanduser()
    if folder.is_file():
        formats.refuse_foreign(given.model, [folder.name])
        raise SemaugError(f"{given.model} is not a model folder but a file. Give the folder that holds it.")
    if not folder.is_dir():
        hint = "" if "/" in given.model else ". A model on the Hugging Face hub is given as owner/name."
        raise SemaugError(f"{given.model} is not a model folder: it does not exist{hint}")
    if given.revision:
        raise SemaugError(f"{given.model} is a folder, and only a model on the hub has a revision")
    return folder


def file_names(folder: Path) -> list[str]:
    return [file.name for file in folder.iterdir() if file.is_file()]


def _scan(given: Pretrained) -> dict[str, Any]:
    folder = local_folder(given)
    names = file_names(folder)
    family = formats.family(given.model, names, folder.joinpath)
    stats = {name: (folder / name).stat() for name in formats.needed(names)}
    memo = _memo({name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats.items()})
    if memo.exists():
        return dict(read_json(memo))
    settled = all(time.time() - s.st_ctime > SETTLED_SECONDS for s in stats.values())
    content = xxh3_128()
    for name in stats:
        with (folder / name).open("rb") as file:
            content.update(name.encode() + hashlib.file_digest(file, xxh3_128).digest())
    found = _summary(content.hexdigest(), family, {name: s.st_size for name, s in stats.items()})
    if settled:
        write_json(memo, found)
    return found


def _summary(identity: str, family: str, sizes: dict[str, int]) -> dict[str, Any]:
    weights = sum(sizes[name] for name in formats.needed(sizes) if formats.is_weights(name))
    return {"identity": identity, "family": family, "parameters": weights // 4}


def _memo(*asked: object) -> Path:
    return STORE / "origins" / f"{xxh3_128_hexdigest(json.dumps(asked).encode())}.json"
