"""Systems: named recipes, and variations of them in any setting."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from semaug.settings.objective import Objective
from semaug.settings.section import Name, Section, merged, unknown_key

# What a variation may change. The rest makes systems comparable, so it is the experiment's.
VARIABLE = (
    *("data", "clean", "subwords", "model", "train", "finetune", "directions", "reverse", "start"),
    *("hbar", "samples", "synthesis", "mono", "decode", "as_is", "precision"),
)
OF_LAST_STEP = {key: key for key in (*Objective.model_fields, "tag")} | {"agreement": "consistency"}
RESERVED = ("reverse", "best")  # in models/

BUILT_IN = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
SHARED: dict[str, Any] = BUILT_IN["shared"]


class System(Section):
    """A recipe, whose last step gives the system's model, and the settings under which it runs."""

    name: Name
    steps: dict[Name, Any] = Field(default={})
    changes: dict[str, Any] = Field(default={})  # laid over the config
    defaults: dict[str, Any] = Field(default={})  # laid under it

    @property
    def last(self) -> str:
        """The last step that no other names. One that replaces a shared step is named by the others of those."""
        named = {name for step in self.steps.values() for name in _names(step)} | SHARED.keys()
        return [*self.steps, *(name for name in self.steps if name not in named)][-1]


CLEANING = System(name="cleaning", steps=BUILT_IN["cleaning"])


def _names(step: Any) -> Iterator[str]:
    """The steps that a step names, before it is checked."""
    for keys in step.values() if isinstance(step, dict) else ():
        for value in [keys.get(key) for key in ("init", "by", "data", "pairs")] if isinstance(keys, dict) else [keys]:
            yield from map(str, value if isinstance(value, list | dict) else [value])


@cache
def built_in() -> dict[str, System]:
    known: dict[str, System] = {}
    for entry in BUILT_IN["systems"]:
        known[entry["name"]] = _system(entry, known.get(entry.get("base"), System(name="none")))
    return known


def expand(entries: Any) -> list[System]:
    """Lay each entry of `systems` over its base, which is built in or else an earlier entry."""
    known, systems = dict(built_in()), []
    for entry in entries if isinstance(entries, list) else [entries]:
        given = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(given, dict) or "name" not in given:
            raise ValueError(f"a system is a name, or a variation such as {{name: mine, base: scn}}, not {entry!r}")
        base = str(given.get("base", given["name"]))
        if base not in known and ("base" in given or not given.get("steps")):
            raise ValueError(f"'{base}' is no system. Give it steps, or a base among: {', '.join(known)}.")
        systems.append(_system(given, known.get(base, System(name="none"))))
        known.setdefault(systems[-1].name, systems[-1])
    return systems


def _system(given: dict[str, Any], base: System) -> System:
    name, steps, defaults = given["name"], given.get("steps", {}), given.get("defaults", {})
    if not isinstance(defaults, dict):
        raise ValueError(f"{name}: defaults are settings, not {defaults!r}")
    for keys, allowed in (
        (given, ["name", "base", "steps", "defaults", *OF_LAST_STEP, *VARIABLE]),
        (defaults, VARIABLE),
    ):
        for key in keys.keys() - set(allowed):
            raise ValueError(f"{name}: {unknown_key(key, allowed)}")
        if isinstance(data := keys.get("data"), dict) and data.keys() - {"train", "mono", "source_mono", "synthetic"}:
            raise ValueError(f"{name}: of data, only what is trained on can vary: all are scored on the same text")
    if name in RESERVED:
        raise ValueError(f"the name '{name}' is taken by models/{name}")
    if not isinstance(steps, dict):
        raise ValueError(f"{name}: steps are names with a step each, not {steps!r}")
    changes = merged(base.changes, {key: given[key] for key in VARIABLE if key in given})
    system = System(
        name=name,
        steps=_laid_over(base.steps, steps),
        changes=changes,
        defaults=merged(base.defaults, defaults),
    )
    if keys := {OF_LAST_STEP[key]: value for key, value in given.items() if key in OF_LAST_STEP}:
        if not isinstance(last := system.steps[system.last], dict) or "train" not in last:
            raise ValueError(f"{name}: its last step trains nothing, so set '{next(iter(keys))}' under steps")
        return system.model_copy(update={"steps": _laid_over(system.steps, {system.last: {"train": keys}})})
    return system


def _laid_over(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """A step of the same name and kind keeps the keys that are not given anew."""
    steps: dict[str, Any] = below | merged({}, above)
    for name in below.keys() & above.keys():
        for kind in ("train", "generate", "filter"):
            old, new = (step.get(kind) if isinstance(step, dict) else None for step in (below[name], steps[name]))
            if isinstance(old, dict) and isinstance(new, dict):
                steps[name] = steps[name] | {kind: old | new}
    return steps
