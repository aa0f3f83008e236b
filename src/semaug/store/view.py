"""The view, `results/<name>/`: copies of finished artefacts under plain names.

Nothing leaves it until its replacement exists, and what the store cannot give back is moved to `kept/`.
"""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError, model_validator

from semaug.errors import SemaugError
from semaug.files import replacing, write_json
from semaug.store.paths import CARD, RECORD, STORE
from semaug.store.records import digest

MANIFEST = ".view.json"
OUTDATED = "OUTDATED.txt"
KEPT = "kept"
TIMESTAMP = ".snakemake_timestamp"  # which Snakemake takes for the age of its folder

Digests = dict[str, str]  # by the names in a folder, or under "." for a single file


class Item(BaseModel):
    """A file or folder of the view."""

    origin: Path  # in the store
    files: Digests
    settings: dict[str, Any]  # of the last run that wanted it
    card: str | None = None  # the digest of a model's card, as it was written


class Owner(BaseModel):
    """The config that a view shows."""

    config: list[str] = []  # its files
    corpora: list[str] = []  # digests of its training text


class Manifest(BaseModel):
    """What semaug knows of a view."""

    owner: Owner = Owner()
    artefacts: list[Path]  # of the owner's last plan
    others: dict[str, list[Path]] = {}  # those of other config files that have run under this name
    settings: dict[str, Any] = {}
    items: dict[str, Item] = {}
    files: dict[str, Path] = Field(default={}, exclude=True)  # all that 0.2.0 noted: each file's origin
    moved: list[str] = []  # to kept/, since the user was last told

    @model_validator(mode="after")
    def _itemise(self) -> Self:
        for name, origin in self.files.items():
            if not (origin.parent / RECORD).exists():
                name, origin = name.rpartition("/")[0], origin.parent
            if name and origin.exists() and name not in self.items:
                self.items[name] = Item(origin=origin, files=_digests(origin), settings={"stored as": str(origin)})
        return self

    @staticmethod
    def read(folder: Path) -> "Manifest | None":
        """None if it is missing or damaged."""
        with suppress(FileNotFoundError, ValidationError):
            return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        return None


class View:
    """The folder of one experiment. Several processes may write to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = Manifest.read(folder) or Manifest(artefacts=[])
        self._notes: list[str] = []
        self._kept = folder / KEPT / datetime.now().strftime("%Y-%m-%d-%H%M%S")

    def check(self, owner: Owner) -> None:
        earlier = self._manifest.owner
        rival = earlier.config and earlier.config != owner.config and all(map(os.path.exists, earlier.config))
        if rival and not set(earlier.corpora) & set(owner.corpora):
            raise SemaugError(
                f"{self.folder} holds the experiment of {' '.join(earlier.config)}, which has other training data. "
                "Give this one a `name` of its own, or move that folder away."
            )

    def shows(self, name: str, stored: Path) -> bool:
        return name in self._manifest.items and self._manifest.items[name].files == _digests(stored)

    def add(self, name: str, stored: Path) -> None:
        with self._editing():
            self._show(name, stored)

    def refresh(
        self, owner: Owner, settings: dict[str, Any], finished: Mapping[str, Path], artefacts: Iterable[Path]
    ) -> None:
        """Show what is `finished`, by name."""
        with self._editing() as manifest:
            others = manifest.others | dict.fromkeys(manifest.owner.config[-1:], manifest.artefacts)
            manifest.others = {file: paths for file, paths in others.items() if file not in owner.config[-1:]}
            manifest.owner, manifest.settings, manifest.artefacts = owner, settings, list(artefacts)
            edited = [name for name, stored in finished.items() if not self._show(name, stored)]
            manifest.items = {name: item for name, item in manifest.items.items() if (self.folder / name).exists()}
        self._notes = [
            f"{self.folder / name} was edited, and is left so. Delete it to get semaug's." for name in edited
        ]
        if outdated := self._mark([name for name in manifest.items if name not in finished]):
            self._notes.append(f"From earlier runs: {_some(outdated)}. {self.folder / OUTDATED} has their settings.")

    def describe(self, cards: Mapping[str, str]) -> None:
        """Give shown models their cards, by name. A file of that name that the user wrote or edited stays."""
        with self._editing() as manifest:
            for name, text in cards.items():
                item, file = manifest.items[name], self.folder / name / CARD
                if not file.exists() or (digest(file) == item.card and file.read_bytes() != text.encode()):
                    with replacing(file) as partial:
                        partial.write_bytes(text.encode())
                    item.card = digest(file)

    def notes(self) -> list[str]:
        """What the user should know about the folder. What was moved is told once."""
        with self._editing() as manifest:
            moved, manifest.moved = manifest.moved, []
        kept = f"The store could not give back the earlier {_some(moved)}: see {self.folder / KEPT}/."
        return [kept] * bool(moved) + self._notes

    @contextmanager
    def _editing(self) -> Iterator[Manifest]:
        with FileLock(STORE / "locks" / f"{self.folder.name}.lock"):
            self._manifest = Manifest.read(self.folder) or Manifest(artefacts=[])
            yield self._manifest
            write_json(self.folder / MANIFEST, self._manifest.model_dump(mode="json"), indent=None)

    def _show(self, name: str, stored: Path) -> bool:
        """Copy a result into the view. False if the user has edited the copy of this very result, which then stays."""
        shown, earlier = self.folder / name, self._manifest.items.get(name)
        wanted = _digests(stored)
        found = _digests(shown, {*wanted, *earlier.files} if earlier else None)
        edited = earlier is not None and earlier.files == wanted != found and found.keys() == wanted.keys()
        card = earlier.card if earlier else None
        if found != wanted and not edited:
            found |= _digests(shown, [CARD]) if card else {}  # a card leaves with the weights that it describes
            copies = {(CARD, card), *wanted.items(), *(_digests(earlier.origin).items() if earlier else ())}
            lost = not copies.issuperset(found.items()) or (shown.exists() and shown.is_dir() != stored.is_dir())
            self._replace(name, stored, wanted, found, lost)
            card = None
        self._manifest.items[name] = Item(origin=stored, files=wanted, settings=self._manifest.settings, card=card)
        return not edited

    def _replace(self, name: str, stored: Path, wanted: Digests, found: Digests, lost: bool) -> None:
        """Swap in a whole copy. Files that the user added to a folder go over into the new one."""
        shown, aside = self.folder / name, self._kept / name
        while aside.exists():
            aside = aside.with_name(f"{aside.name}~")
        arriving = shown.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            for file in wanted:
                (arriving / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(stored / file, arriving / file)
            if _digests(arriving) != wanted:
                raise SemaugError(f"{stored} is damaged, so {shown} is left as it is")
            if shown.exists():
                os.renames(shown, aside)
            os.renames(arriving, shown)
        finally:
            _delete(arriving)
        for added in aside.iterdir() if aside.is_dir() and shown.is_dir() else ():
            if added.name not in (*found, TIMESTAMP):
                added.rename(shown / added.name)
        if lost:
            self._manifest.moved.append(name)
        elif aside.exists():
            _delete(aside)
            with suppress(OSError):
                os.removedirs(aside.parent)  # only while empty

    def _mark(self, names: list[str]) -> list[str]:
        lines = ["These results are from earlier runs. Beside each is how its settings differ from the last run's.", ""]
        for name in names:
            item = self._manifest.items[name]
            changes = [
                f"{key}: {value}" for key, value in item.settings.items() if self._manifest.settings.get(key) != value
            ]
            lines.append(f"{name}\t{'; '.join(changes) or 'the same settings, with other data or an earlier training'}")
        if names:
            (self.folder / OUTDATED).write_text("\n".join([*lines, ""]), encoding="utf-8")
        else:
            (self.folder / OUTDATED).unlink(missing_ok=True)
        return names


def _digests(path: Path, names: Iterable[str] | None = None) -> Digests:
    names = names or ["."] + [file.name for file in path.glob("*")]
    return {name: digest(path / name) for name in names if (path / name).is_file()}


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)
