"""Taking in a pretrained model."""

from typing import Annotated

from semaug.inputs.datasets import Dataset
from semaug.inputs.origins import Origin
from semaug.jobs.base import Job
from semaug.settings.section import Later, Section


class Fitting(Section):
    """The text to which a model's vocabulary is extended or trimmed."""

    pairs: list[Dataset]  # from the experiment's source to its target
    mono: tuple[list[Dataset], list[Dataset]]  # in those two languages
    merges: int | None  # for a new language. By default they follow from the size of its text


class Import(Job):
    """A pretrained model, copied into the store."""

    stage = "imported"
    maker = "importing:import_model"
    made_by = ("import_model",)
    origin: Origin
    source: str  # the language that the model reads
    target: str
    to_train: bool = False  # it is a starting point, so it must run in our own engine
    fitting: Annotated[Fitting | None, Later(None)] = None
