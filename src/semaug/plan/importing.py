"""The part of a plan that takes in pretrained models."""

from pathlib import Path

from semaug.errors import SemaugError
from semaug.inputs.origins import Origin
from semaug.jobs.importing import Import
from semaug.plan.builder import Builder
from semaug.plan.needs import importing


def imported(builder: Builder, key: str) -> tuple[Path, int]:
    """The artefact of the config's `start` or `reverse`, and its parameters."""
    config, to_train = builder.config, key == "start"
    source, target = (config.source, config.target)[:: 1 if to_train else -1]
    try:
        origin = Origin.resolve(getattr(config, key)).checked(source, target, to_train, config.data.conventions)
    except SemaugError as error:
        raise SemaugError(f"config: {key}: {error}") from None
    fields = {"origin": origin, "source": source, "target": target, "to_train": to_train}
    label = f"{origin.label}-{source}-{target}"
    return builder.add(Import, label, importing(origin.parameters), **fields), origin.parameters
