"""What training keeps on disk: one checkpoint to resume from, and a few snapshots to average."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, uint8
from xxhash import xxh3_64

from semaug.data.batches import Position
from semaug.errors import SemaugError
from semaug.files import replacing
from semaug.settings.section import merit

FORMAT = "1"


class Progress(BaseModel):
    """All the state of training that is not a tensor. Random draws follow from the seed and the update."""

    update: int = 0
    position: Position = (0, 0)
    seconds: float = 0.0
    gpu_seconds: float = 0.0
    history: list[dict[str, float]] = []  # one entry for each validation

    def best(self, metric: str) -> dict[str, float]:
        """The first validation with the best score."""
        return max(self.history, key=lambda entry: merit(entry[metric], metric))

    def stalls(self, metric: str) -> int:
        """Validations since the best. None counts while BLEU is still zero, or while the KL is still cheap.

        Until then a latent model leans on its posterior, and may translate worse and worse without it.
        """
        if not self.history or not (best := self.best(metric))["bleu"]:
            return 0
        return sum(entry.get("beta", 1) == 1 for entry in self.history[self.history.index(best) + 1 :])

    def last_updates(self, count: int) -> list[int]:
        return [int(entry["update"]) for entry in self.history[-count:]]


class Checkpoints:
    """The folder of one training's checkpoint and snapshots.

    Tensors are copied at once, and written in order while training goes on. After a failed write nothing more is
    written, so no checkpoint names a snapshot that is missing. `wait` raises that failure, as does the next write.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest = folder / "checkpoint.safetensors"
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None  # the last write
        self._saving: Future[None] | None = None  # the last of a checkpoint

    def resume(self, tensors: Mapping[str, Tensor]) -> Progress:
        """Fill `tensors` from the checkpoint, if there is one."""
        if not self._latest.exists():
            return Progress()
        saved, metadata = _read(self._latest)
        try:
            for name, tensor in tensors.items():
                tensor.copy_(saved[name])
            return Progress.model_validate_json(metadata["progress"])
        except (KeyError, ValueError, RuntimeError):
            raise _damaged(self._latest, "it does not hold the state of this training") from None

    def save(self, tensors: dict[str, Tensor], progress: Progress, snapshots: Collection[int]) -> None:
        """Replace the checkpoint, and only then delete all that it does not need."""
        if self._saving:  # so that the host holds one copy
            self._saving.result()
        copies, metadata = _copied(tensors), {"format": FORMAT, "progress": progress.model_dump_json()}
        needed = {self._latest, *map(self._snapshot, snapshots)}

        def replace() -> None:
            _write(self._latest, copies, metadata)
            for file in set(self._folder.iterdir()) - needed:
                file.unlink()

        self._later(replace)
        self._saving = self._writing

    def snapshot(self, update: int, weights: dict[str, Tensor]) -> None:
        self.wait()
        self._later(partial(_write, self._snapshot(update), _copied(weights), {}))

    def wait(self) -> None:
        """Until all is on disk."""
        if self._writing:
            self._writing.result()

    def _later(self, write: Callable[[], None]) -> None:
        def after(earlier: Future[None] | None) -> None:
            if earlier:
                earlier.result()
            write()

        self._writing = self._writer.submit(after, self._writing)

    def average(self, updates: list[int]) -> dict[str, Tensor]:
        self.wait()
        total: dict[str, Tensor] = {}
        for update in updates:
            for name, tensor in _read(self._snapshot(update))[0].items():
                total[name] = total[name] + tensor if name in total else tensor
        return {name: tensor / len(updates) for name, tensor in total.items()}

    def _snapshot(self, update: int) -> Path:
        return self._folder / f"weights-{update}.safetensors"


def _read(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata. A file without a digest can be checked only for its length."""
    try:
        with safe_open(path, "pt") as file:
            tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, FileNotFoundError) as error:
        raise _damaged(path, str(error)) from None
    if metadata.get("format", FORMAT) != FORMAT:
        raise SemaugError(f"{path} was written by a newer semaug. Upgrade, or delete its folder.")
    if (digest := metadata.pop("digest", None)) and digest != _digest(tensors, metadata):
        raise _damaged(path, "its content has changed since it was written")
    return tensors, metadata


def _damaged(path: Path, cause: str) -> SemaugError:
    return SemaugError(
        f"{path} is damaged ({cause}). Put back a whole copy, or delete {path.parent} to start this training again."
    )


def _digest(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    digest = xxh3_64(str(sorted(metadata.items())).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.reshape(-1).view(uint8).numpy().data)
    return digest.hexdigest()


def _copied(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}


def _write(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    try:
        with replacing(path) as unfinished:
            save_file(tensors, unfinished, metadata | {"digest": _digest(tensors, metadata)})
    except SafetensorError as error:  # which is how it reports a full disk
        raise SemaugError(f"could not write {path}: {error}") from None
