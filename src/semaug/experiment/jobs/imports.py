"""Taking in a pretrained model."""

from semaug.experiment.jobs.base import Job
from semaug.experiment.origins import Origin


class Import(Job):
    stage = "imported"
    maker = "importing:import_model"
    origin: Origin
    source: str  # the language that the model reads
    target: str
