"""An export: a folder in which another library runs a plain Transformer, with a README that says how."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import cast

from jinja2 import Environment, PackageLoader, StrictUndefined

from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.errors import SemaugError
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.models.transformer import Transformer
from semaug.pretrained import to_ctranslate2, to_transformers, tokenizer_file
from semaug.pretrained.plain import expressible
from semaug.pretrained.tokenizer_file import Inexpressible
from semaug.pretrained.tokens import Tokens, names
from semaug.store.paths import CARD

WAY_OUT = "A model that is trained with `subwords: {method: sentencepiece}` has no such obstacle"

log = logging.getLogger(__name__)


def export(
    model: Model[Network],
    folder: Path,
    library: str = "ctranslate2",
    quantization: str | None = None,
    card: bytes = b"",
) -> None:
    """The README begins with the model's `card`. The folder appears whole or not at all."""
    plain = cast(Model[Transformer], replace(model, network=expressible(model.network)))
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise SemaugError(f"{folder} exists already. Give a new or empty folder.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (partial := Path(scratch, "model")).mkdir()
        if library == "transformers":
            _for_transformers(plain, partial)
        else:
            _for_ctranslate2(plain, partial, quantization)
        templates = Environment(loader=PackageLoader("semaug.pretrained"), undefined=StrictUndefined, trim_blocks=True)
        usage = templates.get_template("export.md").render(
            library=library,
            quantization=quantization,
            standalone=(partial / tokenizer_file.FILE).exists(),
            has_card=bool(card),
            model=model,
            extra_length=EXTRA_LENGTH,
        )
        (partial / CARD).write_bytes(card + f"{usage}\n".encode())
        partial.replace(folder)


def _for_transformers(model: Model[Transformer], folder: Path) -> None:
    try:
        to_transformers.write(model, folder)
    except Inexpressible as obstacle:
        raise SemaugError(
            f"this model cannot be exported for transformers: {obstacle}. {WAY_OUT}, "
            "and --format ctranslate2 takes this one."
        ) from None


def _for_ctranslate2(model: Model[Transformer], folder: Path, quantization: str | None) -> None:
    to_ctranslate2.write_network(model.network, names(model.source), names(model.target), folder, quantization)
    Tokens.save(folder, model.source, model.target, model.max_length)
    try:
        tokenizer_file.build(model.source, model.target).save(str(folder / tokenizer_file.FILE))
    except Inexpressible as obstacle:
        log.warning(f"This export needs semaug to tokenise, since {obstacle}. {WAY_OUT}.")
