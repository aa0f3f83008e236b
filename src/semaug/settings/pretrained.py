"""The settings that name a pretrained model."""

from pydantic import Field

from semaug.settings.section import Section


class Steering(Section):
    """How a model that knows several languages or tasks is told which one is meant."""

    prefix: str | None = None  # before each line, as for T5
    source_code: str | None = None  # the model's own name for the language that it reads, such as eng_Latn
    target_code: str | None = None

    @property
    def options(self) -> dict[str, str]:
        """Those that are given."""
        return self.model_dump(include=set(Steering.model_fields), exclude_none=True)


class Pretrained(Steering):
    model: str = Field(min_length=1)  # a folder, or owner/name on the Hugging Face hub
    revision: str | None = None  # a branch, tag or commit on the hub
