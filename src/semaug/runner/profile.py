"""Slurm's names in a Snakemake profile, as their user typed them.

Snakemake reads a resource as YAML and then evaluates it as Python. That makes a function of the partition `all`,
1901 of the account `2024-123`, and 83 of the account `0123`.
"""

import argparse
import os
import re
from typing import Any

import yaml

from semaug.errors import SemaugError

NAMES = {
    *("slurm_account", "slurm_partition", "gpu_partition", "qos", "constraint"),
    *("gpu_type", "gpu_model", "gres", "slurm_cluster", "cluster", "clusters"),
}
# Quoted, or without the spaces and brackets that an expression would have.
LITERAL = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'"()\[\]]*)""")
GPU_TYPE = re.compile(r"[\w.+-]+")
GPU_GRES = re.compile(r"gpu(?::(?!\d+$)(?P<type>[^:]+))?(?::(?P<count>\d+))?")


def read_as_typed(settings: Any) -> None:
    """Mend `default-resources` and `set-resources` in Snakemake's resource settings."""
    profile = _profile_as_text()
    if settings.default_resources:
        _restore(settings.default_resources, profile.get("default-resources"))
    by_rule = profile.get("set-resources")
    for rule, resources in settings.overwrite_resources.items():
        _restore(resources, by_rule.get(rule) if isinstance(by_rule, dict) else None)
        _count_gres(resources)


def _restore(resources: Any, typed: object) -> None:
    from snakemake.resources import Resource

    for name in NAMES & set(resources):
        text = str(resources[name].raw)
        if isinstance(typed, dict) and (spelling := typed.get(name)) is not None and _read_as(spelling, text):
            text = spelling
        text = os.path.expandvars(text)
        if literal := LITERAL.fullmatch(text):
            text = "".join(literal.groups(""))
            if text in ("", "None", "null", "~"):
                del resources._data[name]
                continue
            resources[name] = Resource(name, text, raw=repr(text))  # jobs evaluate `raw` again
        if name == "gpu_type" and not GPU_TYPE.fullmatch(text):
            raise SemaugError(
                f"the profile's gpu_type is {text!r}, which is no name of a type. Give one that `sinfo -o %G` "
                "shows, such as a100 for gpu:a100:4. The number of GPUs belongs under set-resources."
            )


def _read_as(spelling: object, text: str) -> bool:
    """Whether `text` is what YAML made of the profile's `spelling`, and not a value from the command line."""
    return bool(re.fullmatch(r"([\w+][\w.:+-]*\w|\w)?", str(spelling))) and str(yaml.safe_load(str(spelling))) == text


def _count_gres(resources: Any) -> None:
    """A rule's own `gres: gpu:2` says how many GPUs it has, whatever its `gpu` says."""
    if "gres" in resources and not resources["gres"].is_evaluable():
        for gpus in filter(None, map(GPU_GRES.fullmatch, resources["gres"].value.split(","))):
            if gpus["count"] or not resources.get("gpu").raw:
                resources["gpu"] = int(gpus["count"] or 1)


def _profile_as_text() -> dict[str, Any]:
    """The file of `--profile`, with every value a string."""
    from snakemake.cli import get_profile_dir

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default=os.environ.get("SNAKEMAKE_PROFILE"))
    name = parser.parse_known_args()[0].profile
    found = get_profile_dir(name) if name else None
    return dict(yaml.load(found[1].read_bytes(), yaml.BaseLoader)) if found else {}
