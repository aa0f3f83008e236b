"""The jobs that turn text into ids."""

from semaug.experiment.corpora import Cleaning, Segmentation
from semaug.experiment.datasets import Dataset
from semaug.experiment.jobs.base import Job


class Reading(Job):
    source: str
    target: str
    train: list[Dataset]
    clean: Cleaning


class Tokenize(Reading):
    stage = "tokenized"
    maker = "tokenize:tokenize_shard"
    shareable = False
    index: int
    count: int


class Prepare(Reading):
    stage = "prepared"
    maker = "prepare:prepare"
    version = Tokenize.version  # shards are outside the key, so a change to them must show here
    valid: list[Dataset]
    test: list[Dataset]
    subwords: Segmentation
