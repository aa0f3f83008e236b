"""The settings that say which text an experiment reads, and how it is cleaned and split."""

from collections.abc import Sized
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from semaug.settings.section import Later, Listed, Name, Section, check_distinct
from semaug.text.cleaning import MAX_DROPPED
from semaug.text.conventions import Conventions
from semaug.text.corpus import Corpus
from semaug.text.formats.tables import parse_columns

LONGEST = 1023  # subwords: with its end, a line must fit a row of a batch

Files = Annotated[list[str], Listed, AfterValidator(check_distinct)]


class Location(Section):
    """A corpus: a `path`, or its `source` file and one or more `target` files."""

    path: str = ""
    source: str = ""
    target: Files = Field(default=[])
    columns: Annotated[list[str], Listed] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | int | float) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not bool(self.source) == bool(self.target) != bool(self.path):
            raise ValueError("give a corpus as a path, or as a source file and a target file")
        return self

    def __repr__(self) -> str:
        return repr(self.path or self.source)

    def __hash__(self) -> int:
        return hash(repr(self))

    def corpus(self, source: str, target: str) -> Corpus:
        return Corpus(self.path or self.source, source, target, tuple(self.target), parse_columns(self.columns))


class Weighted(Location):
    weight: float = Field(default=1, gt=0, le=1000)  # times that an epoch visits each pair


def _named(value: object) -> object:
    one = isinstance(value, dict) and ({"source", "target"} <= set(value) or {"path", "columns"} <= set(value))
    return {"test": value} if one or isinstance(value, str) else value


Named = Annotated[dict[Name, Location], BeforeValidator(_named)]


class Data(Section):
    model_config = ConfigDict(validate_default=True)

    mono: Files = Field(default=[])  # target-side text
    source_mono: Files = Field(default=[])
    train: Annotated[list[Weighted], Listed, AfterValidator(check_distinct)] = Field(default=[])
    synthetic: Annotated[list[Location], Listed, AfterValidator(check_distinct)] = Field(default=[])  # by other tools
    valid: Annotated[list[Location], Listed, AfterValidator(check_distinct)] = Field(default=[])
    test: Named = Field(default={})
    extra_test: Named = Field(default={})  # not removed from the training data, so adding one trains nothing
    tokenized: bool = False
    lowercase: bool = False
    normalize_punctuation: bool = False

    @field_validator("train", "valid", "test")
    @classmethod
    def _check_given(cls, corpora: Sized, info: ValidationInfo) -> Sized:
        """Synthesis from `mono` alone needs none of the three."""
        if not corpora and (info.data.get("train") or not info.data.get("mono")):
            raise ValueError("this key is required. `semaug init` can hold out validation and test sets.")
        return corpora

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct([*self.test, *self.extra_test])
        return self

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.tokenized, self.lowercase, self.normalize_punctuation)

    @property
    def weights(self) -> tuple[float, ...]:
        """One for each training corpus; none if all are 1."""
        weights = tuple(corpus.weight for corpus in self.train)
        return weights if set(weights) != {1} else ()


class Cleaning(Section):
    """A switch for each cause of dropping a pair, and three thresholds."""

    max_length: int = Field(default=250, ge=1, le=LONGEST)  # subwords on either side
    max_ratio: float = Field(default=2.5, ge=1)  # of the two sides' lengths in words
    max_dropped: float = Field(default=MAX_DROPPED, ge=0, le=1)  # the share of a corpus; a greater loss stops the run
    empty: Annotated[bool, Later(True)] = True
    overlong: Annotated[bool, Later(True)] = True
    mojibake: Annotated[bool, Later(False)] = False
    markup: Annotated[bool, Later(False)] = False
    swapped: Annotated[bool, Later(False)] = False
    lopsided: Annotated[bool, Later(True)] = True
    untranslated: Annotated[bool, Later(False)] = False
    wrong_script: Annotated[bool, Later(False)] = False
    wrong_language: Annotated[bool, Later(False)] = False
    numbers: Annotated[bool, Later(False)] = False
    overlap: Annotated[bool, Later(True)] = True
    duplicate: Annotated[bool, Later(True)] = True
    misaligned: Annotated[bool, Later(False)] = False  # by a filter, once the corpus is prepared

    @property
    def rules(self) -> Self:
        """The settings that need no model."""
        return self.model_copy(update={"misaligned": False})

    @property
    def causes(self) -> tuple[str, ...]:
        """Those in force. No model reads a line of any length, so `overlong: false` only raises the `limit`."""
        return tuple(cause for cause, value in self if value is True or cause == "overlong")

    @property
    def limit(self) -> int:
        return self.max_length if self.overlong else LONGEST


class Segmentation(Section):
    merges: int = Field(ge=0, le=1_000_000)  # for SentencePiece, the pieces beyond single characters
    codes: Literal["joint", "separate"]
    vocabulary: Literal["joint", "separate"]
    method: Annotated[Literal["bpe", "sentencepiece"], Later("bpe")] = "bpe"
    reuse: Annotated[list[str], Listed, Later([])] = Field(default=[], max_length=2)  # joint codes, or each side's

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reuse and self.method != "bpe":
            raise ValueError("'reuse' takes BPE codes, so remove it or 'method'")
        return self
