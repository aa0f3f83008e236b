"""Pretrained models, known by their content or by their commit."""

import hashlib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128

from semaug.errors import SemaugError
from semaug.experiment import formats, hub
from semaug.experiment.memos import Facts, remembered
from semaug.experiment.settings import Section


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
    parameters: int  # perhaps an estimate

    @classmethod
    def resolve(cls, given: Pretrained) -> Self:
        """Identify and check a model, unless that has been done here before."""
        if on_hub := hub.is_hub_name(given.model):
            asked = given.model, given.revision
            found = remembered("origins", asked, [], lambda: hub.describe(*asked))
        else:
            found = _scan(given)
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


def _scan(given: Pretrained) -> Facts:
    folder = local_folder(given)
    names = file_names(folder)
    family = formats.family(given.model, names, folder.joinpath)
    files = {name: folder / name for name in formats.needed(names)}

    def read() -> Facts:
        content = xxh3_128()
        for name, path in files.items():
            with path.open("rb") as file:
                content.update(name.encode() + hashlib.file_digest(file, xxh3_128).digest())
        parameters = formats.parameters({name: path.stat().st_size for name, path in files.items()})
        return {"identity": content.hexdigest(), "family": family, "parameters": parameters}

    return remembered("origins", list(files), files.values(), read)
