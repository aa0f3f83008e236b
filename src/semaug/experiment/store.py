"""Where things lie, relative to the working folder."""

from pathlib import Path
from typing import Any

from semaug.files import read_json

RESULTS = Path("results")
STORE = RESULTS / "store"
RECORD = "artefact.json"  # in every artefact: its settings, versions, hardware, time and counts


def beside(kind: str, artefact: Path, suffix: str = "") -> Path:
    """The path of something that belongs to an artefact without being part of it, such as its log."""
    return STORE / kind / artefact.parent.name / (artefact.name + suffix)


def record(artefact: Path) -> dict[str, Any]:
    return dict(read_json(artefact / RECORD))
