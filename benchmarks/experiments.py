"""Running semaug's workflow as a user would, in a scratch folder."""

import tempfile
from pathlib import Path
from typing import Any

import yaml

from benchmarks.options import Options
from benchmarks.processes import run, script
from semaug.store.paths import STORE
from semaug.store.records import record


class Experiment:
    def __init__(self, options: Options, languages: tuple[str, str], train: Path, valid: Path, settings: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=options.scratch))
        self._options = options
        self.config = config = {
            "source": languages[0],
            "target": languages[1],
            "device": options.device,
            **settings,
            "data": {"train": str(train), "valid": str(valid), "test": str(valid), **settings.get("data", {})},
        }
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def run(self, target: str) -> float:
        """The seconds that the whole command takes."""
        command = [script("semaug"), "run", target, "--cores", self._options.threads]
        return run(self._options, command, self.folder)

    def planned(self, stage: str, name: str) -> Path:
        """An artefact that a run has planned, relative to the folder."""
        [job] = (self.folder / STORE / "jobs" / stage).glob(f"{name}-*.json")
        return STORE / stage / job.stem

    def artefact(self, stage: str) -> Path:
        [only] = (self.folder / STORE / stage).iterdir()
        return only

    def results(self, stage: str) -> dict[str, Any]:
        return record(self.artefact(stage)).results

    def disk_bytes(self, stage: str) -> int:
        return sum(file.stat().st_size for file in self.artefact(stage).rglob("*") if file.is_file())
