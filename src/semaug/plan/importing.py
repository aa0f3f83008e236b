"""The part of a plan that takes in pretrained models."""

from pathlib import Path

from semaug.errors import SemaugError
from semaug.inputs.origins import Origin
from semaug.jobs.importing import Fitting, Import
from semaug.plan.builder import Builder
from semaug.plan.needs import Estimates, importing
from semaug.plan.preparation import dataset_of, monolingual


def imported(builder: Builder, key: str) -> tuple[Path, int]:
    """The artefact of the config's `start` or `reverse`, and its parameters."""
    config, to_train = builder.config, key == "start"
    source, target = (config.source, config.target)[:: 1 if to_train else -1]
    try:
        origin = Origin.resolve(getattr(config, key)).checked(source, target, to_train, config.data.conventions)
    except SemaugError as error:
        raise SemaugError(f"config: {key}: {error}") from None
    fields = {"origin": origin, "source": source, "target": target, "to_train": to_train}
    label, needs = f"{origin.label}-{source}-{target}", importing(origin.parameters)
    if fitting := _fitting(builder, origin):
        text = Estimates([*fitting.pairs, *fitting.mono[0], *fitting.mono[1]]).subwords(0)
        needs = needs.model_copy(update={"cpu_seconds": 4 * text.cpu_seconds})  # it reads the text that often
    return builder.add(Import, label, needs, fitting=fitting, **fields), origin.parameters


def _fitting(builder: Builder, origin: Origin) -> Fitting | None:
    config = builder.config
    if not (origin.extend or origin.trim):
        return None
    asked = origin.extend and "merges" in config.given.get("subwords", {})
    return Fitting(
        pairs=[dataset_of(builder, "data.train", at.corpus(config.source, config.target)) for at in config.data.train],
        mono=(monolingual(builder, "source_mono"), monolingual(builder, "mono")),
        merges=config.subwords.merges if asked else None,
    )
