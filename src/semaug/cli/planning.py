"""Planning outside Snakemake, from the arguments that it would be given."""

import argparse
from pathlib import Path

from snakemake.cli import parse_config

from semaug.errors import SemaugError
from semaug.plan.plan import Plan
from semaug.runner.migration import migrated
from semaug.settings.loading import load_config


def planned(arguments: list[str]) -> Plan:
    parser = argparse.ArgumentParser("semaug status")
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[], type=Path)
    parser.add_argument("--config", "-C", nargs="*")
    given = parser.parse_args(arguments)
    try:
        overrides = parse_config(given.config)
    except ValueError as error:
        raise SemaugError(f"--config: {error}") from None
    return migrated(Plan(load_config(given.configfile, overrides)))
