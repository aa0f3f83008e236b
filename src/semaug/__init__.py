"""Semantic augmentation for neural machine translation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from semaug.errors import SemaugError

if TYPE_CHECKING:
    from pathlib import Path

    from semaug.decoding.translator import Translator
    from semaug.experiment.settings import Device, Precision

__all__ = ["SemaugError", "load"]


def load(folder: str | Path, device: Device = "auto", precision: Precision = "auto") -> Translator:
    """Open a model folder, ready to `translate` and `sample`."""
    # Imported here so that planning a workflow never imports torch.
    from semaug.decoding.translator import Translator

    return Translator.load(folder, device, precision)
