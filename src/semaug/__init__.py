"""Semantic augmentation for neural machine translation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from semaug.errors import SemaugError
from semaug.files import workflow_folder

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from semaug.decoding.translator import Translator
    from semaug.settings.section import Device, Precision

__all__ = ["SemaugError", "load", "snakefile"]


def snakefile() -> str:
    """The path of the workflow, for `include:` or `module` in a Snakefile of your own."""
    return str(workflow_folder() / "Snakefile")


def load(
    folder: str | Path | Sequence[str | Path],
    device: Device = "auto",
    precision: Precision = "auto",
    as_is: bool = False,
    **options: str | None,
) -> Translator:
    """Open a model folder, or a Hugging Face model by folder or name, ready to `translate` and `sample`.

    A list opens as an ensemble. A Hugging Face model may take the options `prefix`, `source_code`, `target_code`,
    `prompt` and `revision`. With `as_is`, lines go to the model whole and unchanged.
    """
    # Imported here so that planning a workflow never imports torch.
    from semaug.pretrained.opening import open_translator

    return open_translator(folder, device, precision, graphs=True, as_is=as_is, **options)
