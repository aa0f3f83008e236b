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
        self._threads = options.threads
        config = {
            "source": languages[0],
            "target": languages[1],
            "data": {"train": str(train), "valid": str(valid), "test": str(valid)},
            "device": options.device,
            **settings,
        }
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def run(self, target: str) -> float:
        """The seconds that the whole command takes."""
        return run([script("semaug"), "run", target, "--cores", self._threads], self.folder)

    def artefact(self, stage: str) -> Path:
        [only] = (self.folder / STORE / stage).iterdir()
        return only

    def results(self, stage: str) -> dict[str, Any]:
        return record(self.artefact(stage)).results

    def disk_bytes(self, stage: str) -> int:
        return sum(file.stat().st_size for file in self.artefact(stage).rglob("*") if file.is_file())
