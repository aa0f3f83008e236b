"""The commands that look at a corpus."""

import logging
import re
import sys
from typing import Annotated

import typer

from semaug.errors import SemaugError

log = logging.getLogger(__name__)

_BREAKS = re.compile("[\t\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def corpus(
    path: Annotated[str, typer.Argument(help="A file of pairs, the prefix of two files, or the source's file.")],
    source: Annotated[str, typer.Option(help="The source language, such as en.")],
    target: Annotated[str, typer.Option(help="The target language.")],
    targets: Annotated[list[str] | None, typer.Argument(help="After the source's file, the target's.")] = None,
    columns: Annotated[str, typer.Option(help="Of a table: the source's, then the target's, as 3,2 or by name.")] = "",
    references: Annotated[bool, typer.Option("--references", help="Print every reference, not the first.")] = False,
) -> None:
    """Print a corpus as it is read, before cleaning: source, TAB, target."""
    from semaug.experiment.corpora import Location
    from semaug.experiment.downloads import is_remote
    from semaug.experiment.settings import validated

    files = {"source": path, "target": targets} if targets else {"path": path}
    read = validated(Location, files | {"columns": columns.split(",") if columns else []}).corpus(source, target)
    if is_remote(read):
        raise SemaugError(f"{path} is not on this machine. `semaug run download` puts it in results/store/downloaded.")
    empty, is_table = 0, read.is_table()
    for text, others in read.segments():
        cells = [text, *((others if references else others[:1]) or [""])]
        if is_table and not any(map(str.strip, cells)):
            empty += 1
        else:
            sys.stdout.buffer.write("\t".join([_BREAKS.sub(" ", cell) for cell in cells]).encode() + b"\n")
    if empty:
        log.info(f"{empty:,} empty rows are not shown")


def init(slurm: Annotated[bool, typer.Option("--slurm", help="Write slurm/config.yaml, the cluster profile.")]) -> None:
    """Write an editable copy of the cluster profile."""
    from semaug.cli.launch import copy_profile

    print(f"Wrote {copy_profile()}. Set your cluster's limit and names in it, then: semaug run --profile slurm")


COMMANDS = (init, corpus)
