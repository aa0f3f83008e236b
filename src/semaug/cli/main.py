"""The `semaug` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from semaug import SemaugError, load

app = typer.Typer(
    help="Semantic augmentation for neural machine translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger("semaug")

Model = Annotated[Path, typer.Option(metavar="DIR", help="A model folder, such as results/demo/models/scn.")]
Log = Annotated[Path, typer.Option("--log")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16"], typer.Option(help="auto is bfloat16 on a GPU and float32 on a CPU.")
]


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def run(context: typer.Context) -> None:
    """Run the workflow in this folder. Takes Snakemake's arguments."""
    from semaug.cli.launch import snakemake_command
    from semaug.experiment.store import keep_caches_here

    keep_caches_here()
    command = snakemake_command(context.args)
    os.execv(command[0], command)


@app.command()
def translate(
    model: Model,
    beam: Annotated[int | None, typer.Option(help="4, or 5 from Chinese; 1 is greedy.")] = None,
    length_penalty: Annotated[float | None, typer.Option(help="0.6, or 1.0 from Chinese.")] = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Translate standard input, line for line."""
    translator = load(model, device, precision)
    _filter(lambda lines, _: translator.translate(lines, beam, length_penalty))


@app.command()
def sample(
    model: Model,
    hbar: Annotated[float, typer.Option(help="Draw where the entropy reaches this many nats.")] = 2.5,
    samples: Annotated[int, typer.Option(help="N, the output lines for each input line.")] = 3,
    seed: Annotated[int, typer.Option(help="The same seed and input give the same samples.")] = 1,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Write N sampled translations of each line of standard input."""
    translator = load(model, device, precision)
    _filter(
        lambda lines, first: (one for group in translator.sample(lines, hbar, samples, seed, first) for one in group)
    )


@app.command()
def score(
    hyp: Annotated[Path, typer.Option(metavar="FILE", help="The translation, as raw text.")],
    ref: Annotated[list[Path], typer.Option(metavar="FILE", help="A reference. Repeat it for several.")],
    lang: Annotated[str, typer.Option(help="Their language, which chooses BLEU's tokeniser.")],
) -> None:
    """Print sacreBLEU and chrF, with their signatures, as JSON."""
    import json

    from semaug.evaluation.scores import score_files

    print(json.dumps(score_files(hyp, ref, lang), indent=1))


@app.command()
def init(slurm: Annotated[bool, typer.Option("--slurm", help="Write slurm/config.yaml, the cluster profile.")]) -> None:
    """Write an editable copy of the cluster profile."""
    from semaug.cli.launch import copy_profile

    print(f"Wrote {copy_profile()}. Set your cluster's limit and names in it, then: semaug run --profile slurm")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def status(context: typer.Context) -> None:
    """Show what is done, running and to do, and why. Takes --configfile and --config, as a run does."""
    from semaug.cli.planning import planned
    from semaug.experiment.status import status

    print(status(planned(context.args)))


@app.command()
def clean(delete: Annotated[bool, typer.Option("--delete", help="Delete them.")] = False) -> None:
    """List the artefacts that no experiment in this folder uses."""
    from semaug.experiment.cleanup import clean

    print(clean(delete))


@app.command(hidden=True)
def build(artefact: Path, log_file: Log, threads: int = 1, gpus: int = 0) -> None:
    """Make one planned artefact. The workflow's rules call this."""
    from semaug.stages.build import build

    log.addHandler(logging.FileHandler(log_file, encoding="utf-8"))
    build(artefact, threads, gpus)


@app.command(hidden=True)
def fetch(artefact: Path, log_file: Log) -> None:
    """Take one planned artefact from the shared cache."""
    from semaug.experiment.jobs import load_job
    from semaug.stages.sharing import fetch

    log.addHandler(logging.FileHandler(log_file, encoding="utf-8"))
    fetch(load_job(artefact))


def _filter(convert: Callable[[list[str], int], Iterable[str]]) -> None:
    """Pass blocks of standard input, each with the number of its first line, through `convert`."""
    from semaug.experiment.settings import Sampling
    from semaug.models.devices import keep_freed_memory
    from semaug.text.lines import blocks, decode_lines

    keep_freed_memory()
    size = 1 if sys.stdin.isatty() else Sampling().block
    for number, lines in enumerate(blocks(decode_lines(sys.stdin.buffer, "standard input"), size)):
        sys.stdout.buffer.write("".join(f"{line}\n" for line in convert(lines, number * size + 1)).encode())
        sys.stdout.buffer.flush()


class _ToStderr(logging.Handler):
    """Looks stderr up for each line, since a progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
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
