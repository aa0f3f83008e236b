"""The steps of a recipe, as users write them. What a step leaves out comes from the config."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from semaug.errors import SemaugError
from semaug.settings.decoding import MinP, Threshold, Width
from semaug.settings.objective import Objective
from semaug.settings.section import OneOrMore, Samples, Section, Seed, Share, Weight, unknown_key, validated
from semaug.settings.training import Training

REAL = "real"  # the training pairs, in a step's `data`

Directions = Literal["forward", "reverse", "both"]
Text = Literal["target", "source", "mono", "source_mono"]
Fault = Literal["copies", "repeats", "misaligned"]


class TrainStep(Section):
    """A step that gives a model."""

    init: str | None = None  # the model that it goes on from
    directions: Directions = "forward"
    data: OneOrMore[str] = Field(default=[REAL])
    shares: list[Weight] | None = None  # of the visits, where `data` was given with them
    tag: bool = False
    ending: Share = 0  # of the updates, at the end, that train forward on the real pairs alone
    length: float | None = Field(default=None, gt=0, le=1000)  # its updates, as a multiple of `train.updates`
    as_long_as: str | None = None  # or as many as cost what all the training of that model does
    most_epochs: float | None = Field(default=None, gt=0, le=10**6)  # fewer updates, if they would pass this
    model: dict[str, Any] = Field(default={})  # laid over the config's
    dropout: Share | None = None
    seed: Seed | None = None  # the same for all the experiment's seeds
    replica: int = Field(default=0, ge=0, le=1000)  # other random numbers for each of them
    objective: Objective
    training: dict[str, Any]  # laid over the config's `train` or, with `init`, its `finetune`

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.init and self.model:
            raise ValueError(f"'model' cannot change the shape of {self.init}. Only 'dropout' can be set anew.")
        if bool(self.length) + bool(self.as_long_as) > 1:
            raise ValueError("give 'length' or 'as_long_as', not both")
        if self.shares is not None and not sum(self.shares):
            raise ValueError("every share of data is 0")
        if self.data == [REAL] and (self.tag or self.objective.scn):
            raise ValueError(f"'{'tag' if self.tag else 'scn'}' needs synthetic sources, and its data has none")
        return self


class GenerateStep(Section):
    """A step that gives synthetic pairs."""

    by: OneOrMore[str]  # the teachers
    text: OneOrMore[Text] = Field(alias="from")  # the first of these that the experiment has
    optional: bool = False  # without any, it gives no pairs
    method: Literal["controllable", "beam"] | None = None
    hbar: Threshold = None
    samples: Samples | None = None
    beam: Width | None = None
    seed: Seed | None = None
    min_p: MinP | None = None
    stand_in: bool = False  # one more is written, and the most probable stands in for a real sentence

    @model_validator(mode="after")
    def _check(self) -> Self:
        sampling = self.model_fields_set & {"hbar", "seed", "min_p"} or self.method == "controllable"
        if sampling and (self.beam or self.method == "beam"):
            raise ValueError("it has settings of both sampling and beam search")
        return self


class FilterStep(Section):
    """A step that gives those of some pairs that pass its tests."""

    pairs: str = REAL
    by: OneOrMore[str] | None = None  # the models that judge adequacy, which between them read both languages
    drop: OneOrMore[Fault] | None = None  # by default all that can be tested
    keep: float | None = Field(default=None, gt=0, le=1)  # the most adequate share, in place of a threshold

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.drop and ("misaligned" in self.drop) != bool(self.by):
            raise ValueError("'by' names the models that find misaligned pairs, so give both or neither")
        if self.keep and not self.by:
            raise ValueError("'keep' needs 'by': the models that rank the pairs")
        return self


class ChooseStep(Section):
    """A step that gives the best of several models."""

    models: OneOrMore[str]


Step = TrainStep | GenerateStep | FilterStep | ChooseStep
TRAIN_KEYS = [key for key in TrainStep.model_fields if key not in ("shares", "objective", "training")]


def parse_step(given: Any, where: str) -> Step:
    match given:
        case {"train": dict() | None as keys, **others} if not others:
            return validated(TrainStep, _grouped(keys or {}, where), where)
        case {"generate": keys, **others} if not others:
            return validated(GenerateStep, keys, where)
        case {"filter": keys, **others} if not others:
            return validated(FilterStep, keys or {}, where)
        case {"choose": models, **others} if not others:
            return validated(ChooseStep, {"models": models}, where)
    raise SemaugError(
        f"{where}: a step is {{train: {{...}}}}, {{generate: {{...}}}}, {{filter: {{...}}}} or {{choose: [...]}}, "
        f"not {given!r}"
    )


def _grouped(keys: dict[str, Any], where: str) -> dict[str, Any]:
    """Users write a training step's keys side by side."""
    known = [*TRAIN_KEYS, *Objective.model_fields, *Training.model_fields]
    for key in keys.keys() - set(known):
        raise SemaugError(f"{where}: {unknown_key(key, known)}")
    own, objective, training = (
        {key: keys[key] for key in names if key in keys}
        for names in (TRAIN_KEYS, Objective.model_fields, Training.model_fields)
    )
    if isinstance(data := own.get("data"), dict):
        own |= {"data": list(data), "shares": list(data.values())}
    return own | {"objective": validated(Objective, objective, where), "training": training}
