"""The settings that name a pretrained model."""

from typing import Annotated

from pydantic import Field, field_validator

from semaug.settings.section import Later, Section

TEXT = "{text}"  # the place of a line in a prompt
ANSWER = "{answer}"  # there the user's turn ends, and the rest of the prompt begins the model's


class Steering(Section):
    """How a model that knows several languages or tasks is told which one is meant."""

    prefix: str | None = None  # before each line, as for T5
    source_code: str | None = None  # the model's own name for the language that it reads, such as eng_Latn
    target_code: str | None = None
    prompt: Annotated[str | None, Later(None)] = None  # of a language model. It may also hold {source} and {target}

    @field_validator("prompt")
    @classmethod
    def _check_place(cls, prompt: str | None) -> str | None:
        if prompt is not None and prompt.count(TEXT) != 1:
            raise ValueError(f"it must hold {TEXT} once, where each line goes")
        if prompt and ANSWER in prompt and (prompt.count(ANSWER) > 1 or prompt.index(ANSWER) < prompt.index(TEXT)):
            raise ValueError(f"it may hold {ANSWER} once, after {TEXT}")
        return prompt

    @property
    def options(self) -> dict[str, str]:
        """Those that are given."""
        return self.model_dump(include=set(Steering.model_fields), exclude_none=True)


class Pretrained(Steering):
    model: str = Field(min_length=1)  # a folder, or owner/name on the Hugging Face hub
    revision: str | None = None  # a branch, tag or commit on the hub


class Fitted(Pretrained):
    """A pretrained model in an experiment, whose corpus may change its vocabulary."""

    extend: Annotated[bool, Later(False)] = False  # it gains the pieces that it lacks, and may be of another pair
    trim: Annotated[bool, Later(False)] = False  # it loses those that the corpus does not use
