"""COMET models, reached through the Python of their own environment, whose libraries cannot lie beside semaug's."""

import json
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.files import workflow_folder
from semaug.inputs.hub import is_hub_name
from semaug.settings.comet import Comet
from semaug.store.memos import Facts, remembered


def identity(comet: Comet) -> str:
    """The model's commit on the hub, or a digest of its files. It is looked up once for each working folder."""
    files = _files(comet)
    return str(remembered("origins", ["comet", comet.model], files, lambda: ask(comet))["identity"])


def interpreter(comet: Comet) -> Path:
    if not (python := Path(comet.python).expanduser()).is_file():
        needs = shlex.quote(str(workflow_folder() / "envs/comet.txt"))
        raise SemaugError(
            f"COMET needs an environment of its own, and {python} does not exist. Make one with `make comet` in a "
            f"clone, or with: python3 -m venv .venv-comet && .venv-comet/bin/pip install -r {needs}"
        )
    return python.absolute()


def ask(comet: Comet, samples: Sequence[dict[str, str]] = (), **options: Any) -> Facts:
    """The answer of workflow/scripts/comet_worker.py."""
    request = {"model": comet.model, "files": list(map(str, _files(comet))), "samples": list(samples), **options}
    command: list[str | Path] = [interpreter(comet), "-I", workflow_folder() / "workflow/scripts/comet_worker.py"]
    done = subprocess.run(command, input=json.dumps(request), capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        reason = "\n".join(done.stderr.strip().splitlines()[-5:]) or f"it ended with status {done.returncode}"
        raise SemaugError(f"COMET failed with {comet.model} in {comet.python}:\n{reason}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _files(comet: Comet) -> list[Path]:
    """The checkpoint and the settings of a model on disk, and none for one on the hub."""
    if is_hub_name(comet.model):
        return []
    given = Path(comet.model).expanduser().absolute()
    checkpoint = given if given.is_file() else given / "checkpoints/model.ckpt"
    files = [checkpoint, checkpoint.parent.parent / "hparams.yaml"]
    if missing := [file for file in files if not file.is_file()]:
        raise SemaugError(f"{comet.model} is no COMET model: {missing[0]} does not exist")
    return files
