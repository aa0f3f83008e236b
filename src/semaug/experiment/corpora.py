"""The settings that say which text an experiment reads, and how it is cleaned and split."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from semaug.experiment.settings import Listed, Name, OneOrMore, Section, check_distinct

Named = Annotated[dict[Name, str], BeforeValidator(lambda value: {"test": value} if isinstance(value, str) else value)]


class Data(Section):
    train: OneOrMore[str]
    valid: OneOrMore[str]
    test: Named = Field(min_length=1)
    extra_test: Named = Field(
        default={}
    )  # scored, but not removed from the training data, so adding one trains nothing
    mono: Annotated[list[str], Listed] = Field(default=[])  # files of target-side text

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct([*self.test, *self.extra_test])
        return self


class Cleaning(Section):
    max_length: int = Field(default=250, ge=1, le=1023)  # subwords on either side
    max_ratio: float = Field(default=2.5, ge=1)  # of the two sides' lengths in words


class Segmentation(Section):
    merges: int = Field(ge=0)
    codes: Literal["joint", "separate"]
    vocabulary: Literal["joint", "separate"]
