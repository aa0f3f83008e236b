"""What training keeps on disk: one checkpoint to resume from, and a few snapshots to average."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from semaug.data.batches import Position
from semaug.errors import SemaugError
from semaug.files import replacing

FORMAT = "1"


class Progress(BaseModel):
    """All the state of training that is not a tensor. Random draws follow from the seed and the update."""

    update: int = 0
    position: Position = (0, 0)
    seconds: float = 0.0
    gpu_seconds: float = 0.0
    history: list[dict[str, float]] = []  # one entry for each validation

    @property
    def best(self) -> dict[str, float]:
        """The first validation with the highest BLEU."""
        return max(self.history, key=lambda entry: entry["bleu"])

    @property
    def stalls(self) -> int:
        """Validations since the best. None counts while BLEU is still zero, or while the KL is still cheap.

        Until then a latent model leans on its posterior, and may translate worse and worse without it.
        """
        if not self.history or not self.best["bleu"]:
            return 0
        return sum(entry.get("beta", 1) == 1 for entry in self.history[self.history.index(self.best) + 1 :])

    def last_updates(self, count: int) -> list[int]:
        return [int(entry["update"]) for entry in self.history[-count:]]


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest = folder / "checkpoint.safetensors"

    def resume(self, tensors: Mapping[str, Tensor]) -> Progress:
        """Fill `tensors` from the checkpoint, if there is one."""
        if not self._latest.exists():
            return Progress()
        with safe_open(self._latest, "pt") as file:
            if file.metadata()["format"] != FORMAT:
                raise SemaugError(f"{self._latest} was written by a newer semaug. Upgrade, or delete its folder.")
            for name, tensor in tensors.items():
                tensor.copy_(file.get_tensor(name))
            return Progress.model_validate_json(file.metadata()["progress"])

    def save(self, tensors: dict[str, Tensor], progress: Progress, snapshots: Collection[int]) -> None:
        """Replace the checkpoint, and only then delete all that it does not need."""
        _write(self._latest, tensors, {"format": FORMAT, "progress": progress.model_dump_json()})
        for file in set(self._folder.iterdir()) - {self._latest, *map(self._snapshot, snapshots)}:
            file.unlink()

    def snapshot(self, update: int, weights: dict[str, Tensor]) -> None:
        _write(self._snapshot(update), weights, {})

    def average(self, updates: list[int]) -> dict[str, Tensor]:
        total: dict[str, Tensor] = {}
        for update in updates:
            for name, tensor in load_file(self._snapshot(update)).items():
                total[name] = total[name] + tensor if name in total else tensor
        return {name: tensor / len(updates) for name, tensor in total.items()}

    def _snapshot(self, update: int) -> Path:
        return self._folder / f"weights-{update}.safetensors"


def _write(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    try:
        with replacing(path) as partial:
            save_file(tensors, partial, metadata)
    except SafetensorError as error:  # which is how it reports a full disk
        raise SemaugError(f"could not write {path}: {error}") from None
