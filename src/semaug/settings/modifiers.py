"""How often training changes a pair into a form that people write."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from semaug.settings.section import Section, Share


class Modifiers(Section):
    """The share of the pairs that each of `text.modifiers` changes, anew in each epoch."""

    capitals: Share = 0.005
    title_case: Share = 0.005
    lowercase: Share = 0.01
    unpunctuated: Share = 0.02
    typos: Share = 0.02
    spans: Share = 0.04

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(self.model_dump().values()) > 1:
            raise ValueError("a pair gets at most one modifier, so their shares cannot add up to more than 1")
        return self


NONE = Modifiers(**dict.fromkeys(Modifiers.model_fields, 0))
Switchable = Annotated[Modifiers, BeforeValidator(lambda given: NONE if given in ("none", None) else given)]
