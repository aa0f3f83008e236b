"""Taking in a pretrained model."""

from semaug.inputs.origins import Origin
from semaug.jobs.base import Job


class Import(Job):
    """A pretrained model, copied into the store."""

    stage = "imported"
    maker = "importing:import_model"
    made_by = ("import_model",)
    origin: Origin
    source: str  # the language that the model reads
    target: str
    to_train: bool = False  # it is a starting point, so it must run in our own engine
