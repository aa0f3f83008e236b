"""The commands that run a model on standard input."""

import sys
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from semaug import SemaugError, load

if TYPE_CHECKING:
    from semaug.decoding.translator import Translator

Model = Annotated[
    list[str],
    typer.Option(
        metavar="DIR",
        help="A model folder, such as results/demo/models/best, or a Hugging Face name. Repeat it for an ensemble.",
    ),
]
Prefix = Annotated[str | None, typer.Option(help="For T5: the text to put before each line.")]
Code = Annotated[str | None, typer.Option(help="For a multilingual or language model: its name for the language.")]
Prompt = Annotated[str | None, typer.Option(help="For a language model: its prompt, with {text} for the line.")]
Revision = Annotated[str | None, typer.Option(help="A branch, tag or commit on the Hugging Face hub.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16"], typer.Option(help="auto is bfloat16 on a GPU and float32 on a CPU.")
]
AsIs = Annotated[bool, typer.Option("--as-is", help="Give lines to the model whole and unchanged.")]
LineBuffered = Annotated[bool, typer.Option("--line-buffered", help="Answer each line before reading the next.")]


def translate(
    model: Model,
    beam: Annotated[int | None, typer.Option(help="4, or 5 from Chinese; 1 is greedy.")] = None,
    length_penalty: Annotated[float | None, typer.Option(help="0.6, or 1.0 from Chinese.")] = None,
    nbest: Annotated[int | None, typer.Option(metavar="K", help="Write K lines for each line, best first.")] = None,
    variants: Annotated[
        int | None, typer.Option(metavar="K", help="Draw a latent model's latents, and write K lines for each line.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the variants' draws; 1 by default.")] = None,
    as_is: AsIs = False,
    line_buffered: LineBuffered = False,
    device: Device = "auto",
    precision: Precision = "auto",
    prefix: Prefix = None,
    source_code: Code = None,
    target_code: Code = None,
    prompt: Prompt = None,
    revision: Revision = None,
) -> None:
    """Translate standard input, line for line."""
    if variants is None and seed is not None:
        raise SemaugError("--seed belongs to --variants. Without it, nothing is drawn.")
    if variants is not None and (beam not in (None, 1) or length_penalty is not None or nbest is not None):
        raise SemaugError("--variants chooses words greedily, so it takes neither --beam, --length-penalty nor --nbest")
    translator = load(
        model,
        device,
        precision,
        as_is,
        prefix=prefix,
        source_code=source_code,
        target_code=target_code,
        prompt=prompt,
        revision=revision,
    )

    def convert(lines: list[str], first: int) -> list[list[str]]:
        if variants is None:
            return translator.nbest(lines, 1 if nbest is None else nbest, beam, length_penalty)
        return translator.variants(lines, variants, 1 if seed is None else seed, first)

    _filter(translator, convert, line_buffered)


def sample(
    model: Model,
    hbar: Annotated[float, typer.Option(help="Draw where the entropy reaches this many nats.")] = 2.5,
    samples: Annotated[int, typer.Option(help="N, the output lines for each input line.")] = 3,
    min_p: Annotated[float, typer.Option(help="A drawn word is at least this probable, or the best.")] = 0,
    seed: Annotated[int, typer.Option(help="The same seed and input give the same samples.")] = 1,
    as_is: AsIs = False,
    line_buffered: LineBuffered = False,
    device: Device = "auto",
    precision: Precision = "auto",
    prefix: Prefix = None,
    source_code: Code = None,
    target_code: Code = None,
    prompt: Prompt = None,
    revision: Revision = None,
) -> None:
    """Write N sampled translations of each line of standard input."""
    translator = load(
        model,
        device,
        precision,
        as_is,
        prefix=prefix,
        source_code=source_code,
        target_code=target_code,
        prompt=prompt,
        revision=revision,
    )
    _filter(translator, lambda lines, first: translator.sample(lines, hbar, samples, seed, first, min_p), line_buffered)


def rescore(
    model: Model,
    line_buffered: LineBuffered = False,
    device: Device = "auto",
    precision: Precision = "auto",
    prefix: Prefix = None,
    source_code: Code = None,
    target_code: Code = None,
    prompt: Prompt = None,
    revision: Revision = None,
) -> None:
    """For each line source<TAB>target of standard input, write the target's log-probability and its token count."""
    translator = load(
        model,
        device,
        precision,
        prefix=prefix,
        source_code=source_code,
        target_code=target_code,
        prompt=prompt,
        revision=revision,
    )

    def convert(lines: list[str], first: int) -> list[list[str]]:
        pairs = [line.partition("\t")[::2] for line in lines]
        for number, line in enumerate(lines, first):
            if (tabs := line.count("\t")) != 1 and line.strip():
                raise SemaugError(f"standard input, line {number}: expected source<TAB>target, but it has {tabs} tabs")
        scores = zip(lines, translator.rescore(pairs, first), strict=True)
        return [[f"{total:.4f}\t{tokens}" * bool(line.strip())] for line, (total, tokens) in scores]

    _filter(translator, convert, line_buffered)


def _filter(translator: "Translator", convert: Callable[[list[str], int], list[list[str]]], by_line: bool) -> None:
    """Pass blocks of standard input, each with the number of its first line, through `convert`."""
    from semaug.ops.devices import keep_freed_memory
    from semaug.settings.decoding import BLOCK
    from semaug.text.lines import blocks, decode_lines
    from semaug.text.tally import told

    keep_freed_memory()
    translator.quiet = True
    convert([], 1)  # which checks the options before any input is waited for
    size = 1 if by_line or sys.stdin.isatty() else BLOCK
    for number, lines in enumerate(blocks(decode_lines(sys.stdin.buffer, "standard input"), size)):
        sys.stdout.buffer.write("".join(f"{line}\n" for line in chain(*convert(lines, number * size + 1))).encode())
        sys.stdout.buffer.flush()
    for line in told(translator.tally):
        print(f"semaug: {line}", file=sys.stderr)
