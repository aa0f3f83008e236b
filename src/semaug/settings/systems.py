"""Systems: the named recipes, and variations of them in any setting."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from semaug.settings.section import Count, Later, Name, Section, Weight, merged, unknown_key

# What a variation may change beside the objective. The rest makes systems comparable, so it is the experiment's.
VARIABLE = (
    *("data", "clean", "subwords", "model", "train", "finetune", "directions", "reverse", "start"),
    *("hbar", "samples", "synthesis", "mono", "decode", "precision"),
)
WEIGHTS = ("lambda1", "lambda2", "gamma")
SCN_ONLY = (*WEIGHTS, "anneal")

RECIPES: dict[str, dict[str, Any]] = {
    "baseline": {"base": "baseline"},
    "syn": {"base": "syn"},
    "scn": {"base": "scn"},
    "scn-plus": {"base": "baseline", "directions": "both", "subwords": {"vocabulary": "joint"}},
    "bt": {"base": "bt"},
    "tagged": {"base": "bt", "tag": True},
    "rdrop": {"base": "baseline", "agreement": 1},
    "sent": {"base": "baseline", "model": {"latent": "sent"}},
    "sdec": {"base": "baseline", "model": {"latent": "sdec"}},
}


class SystemObjective(Section):
    """What a system trains on, and the weights of Eq. 2."""

    base: Literal["baseline", "syn", "scn", "bt"]
    lambda1: Weight = 0.5
    lambda2: Weight = 0.5
    gamma: Weight = 1.0
    anneal: Count | None = None
    tag: Annotated[bool, Later(False)] = False  # synthetic sources begin with a token of their own
    agreement: Annotated[Weight, Later(0.0)] = 0.0


class System(SystemObjective):
    name: Name
    changes: dict[str, Any] = Field(default={})  # laid over the config

    @property
    def objective(self) -> SystemObjective:
        return SystemObjective(**self.model_dump(exclude={"name", "changes"}))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == "reverse":
            raise ValueError("the name 'reverse' is taken by the reverse model")
        if self.base != "scn" and (idle := [key for key in SCN_ONLY if key in self.model_fields_set]):
            raise ValueError(f"'{idle[0]}' belongs to the scn objective, and '{self.name}' has base {self.base}")
        if self.base in ("baseline", "bt") and (idle := [key for key in ("hbar", "samples") if key in self.changes]):
            raise ValueError(f"'{idle[0]}' would change nothing in '{self.name}', which samples no sources")
        if self.base == "baseline" and self.tag:
            raise ValueError(f"'tag' marks synthetic sources, and '{self.name}' has none")
        if not self.lambda1 + self.lambda2:
            raise ValueError("lambda1 and lambda2 are both 0, so nothing would learn to translate")
        return self


def expand(entries: Any) -> list[Any]:
    """Lay each entry of `systems` over its base, which is a recipe or else an earlier entry."""
    known, systems = dict(RECIPES), []
    for entry in entries if isinstance(entries, list) else [entries]:
        given = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(given, dict) or "name" not in given:
            raise ValueError(f"a system is a name, or a variation such as {{name: mine, base: scn}}, not {entry!r}")
        name, base = str(given["name"]), str(given.get("base", given["name"]))
        if base not in known:
            raise ValueError(f"'{base}' is no system. The base of a variation is one of: {', '.join(known)}.")
        _check_keys(name, given)
        whole = merged(known[base], given) | {"base": known[base]["base"]}
        known.setdefault(name, whole)
        changes = {key: whole[key] for key in VARIABLE if key in whole}
        systems.append({key: value for key, value in whole.items() if key not in changes} | {"changes": changes})
    return systems


def _check_keys(name: str, given: dict[str, Any]) -> None:
    allowed = ["name", *SystemObjective.model_fields, *VARIABLE]
    for key in given:
        if key not in allowed:
            raise ValueError(f"{name}: {unknown_key(key, allowed)}")
    if isinstance(data := given.get("data"), dict) and data.keys() - {"train", "mono"}:
        raise ValueError(f"{name}: of data, only train and mono can vary, since all are scored on the same text")
