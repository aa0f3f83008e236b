"""The commands that look at a corpus."""

import logging
import re
import sys
from typing import Annotated, Literal

import typer

from semaug.errors import SemaugError

log = logging.getLogger(__name__)

Columns = Annotated[str, typer.Option(help="Of a table or JSON: the source's, then the target's, as 3,2 or by name.")]

_BREAKS = re.compile("[\t\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def corpus(
    path: Annotated[str, typer.Argument(help="A file of pairs, the prefix of two files, or the source's file.")],
    source: Annotated[str, typer.Option(help="The source language, such as en.")],
    target: Annotated[str, typer.Option(help="The target language.")],
    targets: Annotated[list[str] | None, typer.Argument(help="After the source's file, the target's.")] = None,
    columns: Columns = "",
    references: Annotated[bool, typer.Option("--references", help="Print every reference, not the first.")] = False,
) -> None:
    """Print a corpus as it is read, before cleaning: source, TAB, target."""
    from semaug.cli.fetching import fetched
    from semaug.settings.corpora import Location
    from semaug.settings.section import validated

    files = {"source": path, "target": targets} if targets else {"path": path}
    read = fetched(validated(Location, files | _columns(columns)).corpus(source, target))
    shown, empty, is_table = 0, 0, read.is_table()
    for text, others in read.segments():
        cells = [text, *((others if references else others[:1]) or [""])]
        if is_table and not any(map(str.strip, cells)):
            empty += 1
            continue
        shown += 1
        sys.stdout.buffer.write("\t".join([_BREAKS.sub(" ", cell) for cell in cells]).encode() + b"\n")
    if not shown:
        raise SemaugError(f"{path} has no sentences")
    if empty:
        log.info(f"{empty:,} empty rows are not shown")


def _columns(option: str) -> dict[str, list[str]]:
    return {"columns": [column.strip() for column in option.split(",")]} if option else {}


def init(
    source: Annotated[str, typer.Option(help="The source language, such as en.")] = "",
    target: Annotated[str, typer.Option(help="The target language.")] = "",
    train: Annotated[list[str] | None, typer.Option(metavar="PATH", help="A corpus. Repeat it for several.")] = None,
    valid: Annotated[str, typer.Option(metavar="PATH", help="Without it, one is held out of --train.")] = "",
    test: Annotated[str, typer.Option(metavar="PATH", help="Without it, one is held out of --train.")] = "",
    mono: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Target-side text. Repeat it for several.")
    ] = None,
    columns: Columns = "",
    device: Annotated[
        Literal["auto", "cpu", "cuda"],
        typer.Option(help="What to size for. auto is a GPU if this machine or its Slurm cluster has one."),
    ] = "auto",
    slurm: Annotated[bool, typer.Option("--slurm", help="Write slurm/config.yaml, the cluster profile.")] = False,
) -> None:
    """Write a config.yaml that suits a corpus, or an editable copy of the cluster profile."""
    from semaug.cli.launch import copy_profile
    from semaug.cli.starter import write_starter
    from semaug.gpus import has_gpu

    if not slurm or any((source, target, train, valid, test, mono)):
        if not (source and target and train):
            raise SemaugError("init needs --source, --target and --train, or else --slurm")
        given = {"train": train, "valid": [valid] if valid else [], "test": [test] if test else []}
        data = {key: [{"path": path} | _columns(columns) for path in paths] for key, paths in given.items()}
        print(
            write_starter(source, target, data, mono or [], has_gpu("cuda" if slurm and device == "auto" else device))
        )
    if slurm:
        print(f"Wrote {copy_profile()}. Set your cluster's limit and names in it, then: semaug run --profile slurm")


COMMANDS = (init, corpus)
