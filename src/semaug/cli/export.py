"""`semaug export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from semaug.errors import SemaugError
from semaug.store.paths import CARD


def export(
    model: Annotated[str, typer.Option(metavar="DIR", help="A model folder, or a Marian model by folder or name.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    library: Annotated[
        Literal["ctranslate2", "transformers"], typer.Option("--format", help="The library that is to run it.")
    ] = "ctranslate2",
    quantization: Annotated[Literal["int8"] | None, typer.Option(help="Of CTranslate2's weights.")] = None,
    target_code: Annotated[str | None, typer.Option(help="For a Marian model with several target languages.")] = None,
) -> None:
    """Write a plain Transformer for CTranslate2 or transformers, to run without semaug."""
    if quantization and library != "ctranslate2":
        raise SemaugError("--quantization is for --format ctranslate2")

    from semaug.pretrained import export
    from semaug.pretrained.opening import open_model

    opened, card = open_model(model, target_code=target_code), Path(model).expanduser() / CARD
    export.export(opened, to.expanduser(), library, quantization, card.read_bytes() if card.is_file() else b"")
    print(f"Wrote {to}. {to / CARD} says how to run it.")
