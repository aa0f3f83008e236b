"""The step that copies one result into results/<name>/, where a target or a user's rule wants it."""

from typing import Any

from semaug.store.view import View

snakemake: Any

View(snakemake.params.folder).add(*snakemake.params.item)  # noqa: F821
