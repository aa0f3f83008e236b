"""The settings of the metric COMET."""

from pydantic import Field

from semaug.settings.section import Section


class Comet(Section):
    """A COMET model, and the environment that runs it."""

    model: str = Field(default="Unbabel/wmt22-comet-da", min_length=1)  # on the hub, or a folder or a checkpoint in it
    python: str = Field(default=".venv-comet/bin/python", min_length=1)  # which has unbabel-comet
