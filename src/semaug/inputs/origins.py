"""Pretrained models, known by their content or by their commit."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Self

from pydantic import SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128

from semaug.errors import SemaugError
from semaug.inputs import hub, model_files
from semaug.inputs.cards import MADLAD_TAG, Card, read_card
from semaug.inputs.steering import can_steer, is_opposite, own_languages, steer
from semaug.inputs.tensors import has_own_head
from semaug.settings.pretrained import Fitted, Pretrained, Steering
from semaug.store.memos import Facts, remembered
from semaug.text.conventions import Conventions

CONVENTIONS = ("tokenized", "lowercase", "normalize_punctuation")  # the keys of `data` that a model fixes
ADVICE = ". To start from a model of another pair, set extend: true"


class Origin(Fitted):
    identity: str  # the commit, or a digest of the folder
    family: str
    on_hub: bool
    parameters: int  # perhaps an estimate
    misread: bool = False  # release 0.2.0 loaded it wrongly, so what that made of it must not be found again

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

    def checked(self, source: str, target: str, to_train: bool = False, conventions: Conventions | None = None) -> Self:
        """The origin to import for this direction, unless it cannot serve. `conventions` are those of the training."""
        card, own_head = self._card()
        if own_head and not card.tied:
            card = card._replace(obstacle="has an output layer of its own, which only transformers can run")
        if (to_train or self.trim) and card.obstacle:
            raise SemaugError(f"{self.model} cannot be {'fine-tuned' if to_train else 'trimmed'}: it {card.obstacle}")
        for key in CONVENTIONS if to_train and conventions else ():
            wanted = getattr(conventions, key)
            if any(side.get(key, False) != wanted for side in card.conventions):
                raise SemaugError(f"data.{key} must be {str(not wanted).lower()}, as it was for {self.model}")
        update: dict[str, object] = {"misread": (own_head and card.tied) or card.extended}
        if can_steer(card):
            advice = ADVICE * (to_train and not is_opposite(card, source, target))
            direction = steer(self.model, card, self, advice, **self.languages(source, target))
            if card.tags and card.tag == MADLAD_TAG and not card.imported:
                # Its tag enters the key, since release 0.2.0 gave it none.
                update |= {"prefix": direction.prefix, "target_code": None}
        return self.model_copy(update=update)

    def languages(self, source: str, target: str) -> dict[str, str]:
        """Those that it is read for. A model that is to be extended has its own, unless they are the reverse."""
        if self.extend and not is_opposite(card := self._card()[0], source, target):
            source, target = own_languages(card, source, target)
        return {"source": source, "target": target}

    def _card(self) -> tuple[Card, bool]:
        """Its card, and whether its files hold an output layer beside the embeddings."""
        facts = remembered("origins", ["card", Card._fields, self.identity], [], self._examine)
        return Card(**facts["card"]), facts["own_head"]

    def _examine(self) -> Facts:
        folder = hub.descriptions(self.model, self.identity) if self.on_hub else local_folder(self)
        card = read_card(self.model, self.family, folder)
        try:
            own_head = self.family == "marian" and has_own_head(self._weights(folder))
        except SemaugError:
            raise
        except Exception as error:  # a damaged pickle or archive fails in many ways
            raise SemaugError(f"the weights of {self.model} cannot be read: {type(error).__name__}: {error}") from None
        return {"card": card._asdict(), "own_head": own_head}

    def _weights(self, folder: Path) -> Iterator[tuple[str, IO[bytes]]]:
        names = model_files.weights(file_names(folder))
        if not names:  # they are not downloaded yet
            yield from hub.open_weights(self.model, self.identity)
        for name in names:
            with (folder / name).open("rb") as file:
                yield name, file

    def fetch(self) -> Path:
        """The folder of the model that was resolved."""
        if self.on_hub:
            return hub.download(self.model, self.identity)
        if _scan(self)["identity"] != self.identity:
            raise SemaugError(f"{self.model} has changed since this run was planned. Start the run again.")
        return local_folder(self)

    @model_serializer(mode="wrap")
    def _by_content(self, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        later = [name for name in ("misread", *self.earlier()) if getattr(self, name)]
        keyed = ("identity", *Steering.model_fields.keys() - self.earlier().keys(), *later)
        return {name: getattr(self, name) for name in keyed} if info.context == "key" else whole(self)


def local_folder(given: Pretrained) -> Path:
    folder = Path(given.model).expanduser()
    if folder.is_file():
        model_files.refuse_foreign(given.model, [folder.name])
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
    family = model_files.family(given.model, names, folder.joinpath)
    files = {name: folder / name for name in model_files.needed(names)}

    def read() -> Facts:
        content = xxh3_128()
        for name, path in files.items():
            with path.open("rb") as file:
                content.update(name.encode() + hashlib.file_digest(file, xxh3_128).digest())
        parameters = model_files.parameters({name: path.stat().st_size for name, path in files.items()})
        return {"identity": content.hexdigest(), "family": family, "parameters": parameters}

    return remembered("origins", list(files), files.values(), read)
