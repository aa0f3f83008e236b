"""The commands that look at a corpus."""

from typing import Annotated

import typer


def init(slurm: Annotated[bool, typer.Option("--slurm", help="Write slurm/config.yaml, the cluster profile.")]) -> None:
    """Write an editable copy of the cluster profile."""
    from semaug.cli.launch import copy_profile

    print(f"Wrote {copy_profile()}. Set your cluster's limit and names in it, then: semaug run --profile slurm")


COMMANDS = (init,)
