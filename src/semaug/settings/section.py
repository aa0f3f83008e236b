"""A section of the config, and the kinds of value that it holds."""

import difflib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

from semaug.errors import SemaugError
from semaug.text.languages import language

T = TypeVar("T")
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16"]
METRIC_NAMES = {  # as the report writes them. evaluation/metrics.py computes all but COMET
    "bleu": "BLEU",
    "chrf": "chrF",
    "chrf++": "chrF++",
    "ter": "TER",
    "comet": "COMET",
    "multi_bleu": "multi-bleu",
    "multi_bleu_lc": "lowercased multi-bleu",
    "mteval_v11b": "mteval-v11b",
    "mteval_v13a": "mteval-v13a",
}
COMET = "comet"
ERROR_RATES = ("ter",)  # of which less is better
Rank = Literal["mean", "sum"]  # of a sample's log-probabilities

ELSEWHERE = {  # what other toolkits call our keys
    "learning_rate": "lr",
    "max_steps": "updates",
    "train_steps": "updates",
    "steps": "updates",
    "epochs": "updates",
    "batch_size": "batch_tokens",
    "max_tokens": "batch_tokens",
    "beam_size": "beam",
    "num_beams": "beam",
    "vocab_size": "merges",
    "hidden_size": "width",
    "d_model": "width",
    "agreement": "consistency",
    "dev": "valid",
    "validation": "valid",
    "monolingual": "mono",
    "src": "source",
    "tgt": "target",
    "trg": "target",
}


def _number(value: object) -> object:
    """YAML reads 1e3 as a word."""
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _check_name(name: str) -> str:
    if not (name[:1].isalnum() and len(name) <= 64 and all(c.isalnum() or c in "._+-" for c in name)):
        raise ValueError(f"{name!r} becomes part of a path, so it must be 1 to 64 letters, digits or . _ + -")
    return name


def _check_language(code: str) -> str:
    try:
        return language(code).code
    except SemaugError as error:
        raise ValueError(str(error)) from None


def check_metric(name: str) -> str:
    if name.lower() not in METRIC_NAMES:
        raise ValueError(f"'{name}' is no metric. There are: {', '.join(METRIC_NAMES)}.")
    return name.lower()


def merit(score: float, metric: str) -> float:
    """A score, or a difference of scores, with the sign that makes more better."""
    return -score if metric in ERROR_RATES else score


def check_distinct(values: list[T]) -> list[T]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Hbar = Annotated[float, Field(ge=0)]
Block = Annotated[Count, Field(le=1 << 22)]  # lines or tokens that are held at once
Samples = Annotated[int, Field(ge=1, le=256)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Name = Annotated[str, AfterValidator(_check_name)]
LanguageCode = Annotated[str, AfterValidator(_check_language)]
Metric = Annotated[str, AfterValidator(check_metric)]
Auto = BeforeValidator(lambda value: None if value == "auto" else value)
Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
OneOrMore = Annotated[list[T], Field(min_length=1), Listed, AfterValidator(check_distinct)]


def unknown_key(key: object, known: Iterable[str], kind: str = "key") -> str:
    names = {name: name for name in known}
    spellings = {other: name for other, name in ELSEWHERE.items() if name in names} | names
    if nearest := difflib.get_close_matches(str(key), spellings, n=1, cutoff=0.7):
        return f"unknown {kind} '{key}'. The nearest known {kind} is '{spellings[nearest[0]]}'."
    return f"unknown {kind} '{key}'. The {kind}s here are: {', '.join(names)}."


def merged(below: Any, above: Any) -> Any:
    """Settings laid over others, key by key."""
    if isinstance(above, dict):
        below = below if isinstance(below, dict) else {}
        return below | {key: merged(below.get(key), value) for key, value in above.items()}
    return None if above in ("null", "~") else above  # --config delivers them as words


@dataclass(frozen=True, eq=False)
class Later:
    """The mark of a setting that came after work was stored, with the value that such work has had.

    That value is left out of keys, so the work still counts. It never changes, whatever becomes of the default.
    """

    value: object


class Section(BaseModel):
    """A group of settings. It coerces what YAML and `--config` deliver, and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, ser_json_inf_nan="strings")

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in fields:
                raise ValueError(unknown_key(key, fields))
            if isinstance(value, bool) and fields[key].annotation is not bool:
                raise ValueError(
                    f"'{key}' was read as {str(value).lower()}, which it cannot be. "
                    'If you meant a word such as "no", put it in quotes.'
                )
        return given

    @classmethod
    def earlier(cls) -> dict[str, Any]:
        """The value of each `Later` setting before it existed."""
        fields = cls.model_fields.items()
        return {name: mark.value for name, field in fields for mark in field.metadata if isinstance(mark, Later)}

    @model_serializer(mode="wrap")
    def _keyed(self, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        values = whole(self)
        for name, value in self.earlier().items() if info.context == "key" else ():
            if getattr(self, name) == value:
                values.pop(name, None)
        return values


S = TypeVar("S", bound=Section)


def validated(section: type[S], values: object, where: str = "") -> S:
    """Build `section`, or fail with one message that names the first bad key."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    key = ".".join(part for part in fault["loc"] if isinstance(part, str) and part != "[key]")
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "this key is required"
    elif fault["type"] in ("model_type", "dict_type"):
        problem = f"expected keys and values, not {fault['input']!r}"
    else:
        problem = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {fault['input']!r}"
    raise SemaugError(": ".join(filter(None, [where, key, problem])))
