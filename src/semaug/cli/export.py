"""`semaug export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    model: Annotated[str, typer.Option(metavar="DIR", help="A model folder, or a Marian model by folder or name.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    target_code: Annotated[str | None, typer.Option(help="For a Marian model with several target languages.")] = None,
) -> None:
    """Write a plain Transformer as a CTranslate2 model."""
    from semaug.pretrained import export
    from semaug.pretrained.opening import open_model

    export.export(open_model(model, target_code=target_code), to.expanduser())
    print(f"Wrote {to}. semaug.pretrained.tokens.Tokens turns text into its tokens, and back.")
