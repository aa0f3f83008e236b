"""The `semaug` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import logging
import os
import sys
import traceback
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from semaug import SemaugError
from semaug.cli import compare, export, models, text
from semaug.cli.process import tune

app = typer.Typer(
    help="Semantic augmentation for neural machine translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger("semaug")

Log = Annotated[Path, typer.Option("--log")]

# Snakemake's options that take a list, by each of their names. Given twice, it would keep only the last list.
LISTS = {
    **dict.fromkeys(["--config", "-C"], "--config"),
    **dict.fromkeys(["--configfile", "--configfiles"], "--configfile"),
    **dict.fromkeys(["--resources", "--res"], "--resources"),
    **dict.fromkeys(["--forcerun", "-R"], "--forcerun"),
    **{name: name for name in ("--set-resources", "--default-resources", "--set-threads", "--until", "--omit-from")},
}


class Command(TyperCommand):
    """A command that refuses a repeated option where the parser would drop all its values but the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, passed_on, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise SemaugError(f"{option.opts[0]} is given {times} times, but takes one value")
        for name, times in Counter(LISTS.get(word.partition("=")[0]) for word in passed_on).items():
            if name and times > 1:
                raise SemaugError(f"{name} is given {times} times. Give it once, followed by all its values.")
        passes_all_on = ctx.ignore_unknown_options  # a `--` too, which the parser would take for its own
        return super().parse_args(ctx, ["--"] * passes_all_on + args)


command = partial(app.command, cls=Command)


@command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def run(context: typer.Context) -> None:
    """Run the workflow in this folder. Takes Snakemake's arguments."""
    from semaug.cli.launch import snakemake_command
    from semaug.store.paths import keep_caches_here

    keep_caches_here()
    snakemake = snakemake_command(context.args)
    os.execv(snakemake[0], snakemake)


for function in (models.translate, models.sample, models.rescore, export.export, compare.compare, *text.COMMANDS):
    command()(function)


@command()
def score(
    hyp: Annotated[list[Path], typer.Option(metavar="FILE", help="A translation, as raw text. Repeat it for several.")],
    ref: Annotated[list[Path], typer.Option(metavar="FILE", help="A reference. Repeat it for several.")],
    lang: Annotated[str, typer.Option(help="Their language, which chooses BLEU's tokeniser.")],
    metric: Annotated[list[str] | None, typer.Option(help="Another metric, such as chrf++ or ter. Repeatable.")] = None,
) -> None:
    """Print sacreBLEU and chrF, with their signatures, as JSON: for several translations, a list."""
    import json

    from semaug.evaluation.scores import score_files

    scores = [score_files(path, ref, lang, metric or []) for path in hyp]
    named = [{"hyp": str(path)} | found for path, found in zip(hyp, scores, strict=True)]
    print(json.dumps(named if len(hyp) > 1 else scores[0], indent=1))


@command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def status(context: typer.Context) -> None:
    """Show what is done, running and to do, and why. Takes --configfile and --config, as a run does."""
    from semaug.cli.planning import planned
    from semaug.runner.status import status

    print(status(planned(context.args)))


@command()
def clean(delete: Annotated[bool, typer.Option("--delete", help="Delete them.")] = False) -> None:
    """List the artefacts that no experiment in this folder uses."""
    from semaug.runner.cleanup import clean

    print(clean(delete))


@command(hidden=True)
def build(artefact: Path, log_file: Log, threads: int = 1, gpus: int = 0) -> None:
    """Make one planned artefact. The workflow's rules call this."""
    from semaug.runner.build import build

    log.addHandler(logging.FileHandler(log_file, encoding="utf-8"))
    build(artefact, threads, gpus)


@command(hidden=True)
def fetch(artefact: Path, log_file: Log) -> None:
    """Take one planned artefact from the shared cache."""
    from semaug.jobs.kinds import load_job
    from semaug.runner.sharing import fetch

    log.addHandler(logging.FileHandler(log_file, encoding="utf-8"))
    fetch(load_job(artefact))


class _ToStderr(logging.Handler):
    """Looks stderr up for each line, since a progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
    tune()
    log.setLevel(logging.INFO)
    log.addHandler(_ToStderr())
    log.propagate = False
    try:
        app(prog_name="semaug")
    except (SemaugError, OSError) as error:
        log.error(f"semaug: {error}")
        sys.exit(1)
    except Exception:  # a fault of ours: the traceback belongs in the rule's log too
        log.error(traceback.format_exc())
        sys.exit(1)
