"""The jobs that fetch text and turn it into ids."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, field_serializer

from semaug.inputs.datasets import Dataset
from semaug.jobs.base import Job
from semaug.settings.corpora import Cleaning, Segmentation
from semaug.settings.section import Later
from semaug.text.cleaning import MAX_DROPPED
from semaug.text.conventions import RAW, Conventions
from semaug.text.rules import Rules


class Download(Job):
    """One file, or with `languages` one of sacreBLEU's test sets."""

    stage = "downloaded"
    maker = "download:download"
    made_by = ("download_file",)
    name: str
    urls: list[str]
    checksums: list[str]  # such as sha256=9f86…
    languages: tuple[str, str] | None = None

    @field_serializer("urls")
    def _any_mirror(self, urls: list[str], info: SerializationInfo) -> list[str]:
        return [] if info.context == "key" else urls


class Reading(Job):
    """What a prepared corpus and its shards have in common."""

    source: str
    target: str
    train: list[Dataset]
    clean: Cleaning
    conventions: Annotated[Conventions, Later(RAW)] = RAW
    # Those of the two languages, named only if either is treated otherwise than the spelling of its code implies.
    rules: Annotated[tuple[Rules, Rules] | None, Later(None)] = None
    codecs: Annotated[Path | None, Later(None)] = None  # an artefact whose model has them, so that none are learnt

    @field_serializer("clean", mode="wrap")
    def _any_loss(self, clean: Cleaning, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """`max_dropped` says whether a job may finish, never what it makes."""
        return {key: value for key, value in whole(clean).items() if (key, info.context) != ("max_dropped", "key")}


class Tokenize(Reading):
    """The words of one part of the training pairs."""

    stage = "tokenized"
    maker = "tokenize:tokenize"
    made_by = ("tokenize_shard",)
    shareable = False
    index: int
    count: int


class WholeReading(Reading):
    """What the jobs that see the whole corpus have in common: the sets that are kept out of it."""

    valid: list[Dataset]
    test: list[Dataset]


class Prepare(WholeReading):
    """The cleaned training pairs as ids, with their subwords."""

    stage = "prepared"
    maker = "prepare:prepare"
    made_by = ("prepare_corpus",)
    version = Tokenize.version  # shards are outside the key, so a change to them must show here
    subwords: Segmentation
    reuse: Annotated[list[Dataset], Later([])] = Field(default=[])  # files of BPE codes


class Monolingual(Job):
    """Cleaned monolingual text, as ids."""

    stage = "monolingual"
    maker = "monolingual:monolingual"
    made_by = ("prepare_mono",)
    texts: list[Dataset]
    held_out: list[Dataset]
    prepared: Path | None
    max_length: int
    side: Annotated[int, Later(1)] = 1
    max_dropped: float = MAX_DROPPED
    noise: Annotated[tuple[str, ...], Later(())] = ()  # further causes for which a line is dropped
    language: Annotated[str, Later("")] = ""  # if there are any
