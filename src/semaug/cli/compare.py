"""`semaug compare`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from semaug.errors import SemaugError


def compare(
    systems: Annotated[
        list[Path], typer.Argument(metavar="A B ...", help="Results folders, or files of translations.")
    ],
    to: Annotated[Path, typer.Option(metavar="FILE", help="The page to write, such as report.html.")],
    ref: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="The files' reference. Repeatable.")] = None,
    lang: Annotated[str | None, typer.Option(help="The files' language.")] = None,
    src: Annotated[Path | None, typer.Option(metavar="FILE", help="The files' sources, to show and for COMET.")] = None,
    metric: Annotated[list[str] | None, typer.Option(help="Repeatable. The first leads; by default bleu.")] = None,
    comet_model: Annotated[str | None, typer.Option(help="As comet.model in a config.")] = None,
    comet_python: Annotated[str | None, typer.Option(help="As comet.python in a config.")] = None,
) -> None:
    """Put several runs, or any system's translations, into one report. Each is measured against the first."""
    from semaug.files import replacing
    from semaug.reporting.compare import page
    from semaug.reporting.contestants import contests, read_references
    from semaug.settings.comet import Comet
    from semaug.settings.section import check_metric

    if bool(ref) != bool(lang) or (src and not ref):
        raise SemaugError("files of translations need both --ref and --lang")
    try:
        metrics = list(map(check_metric, metric or ["bleu"]))
    except ValueError as error:
        raise SemaugError(f"--metric: {error}") from None
    to, inputs = to.expanduser(), [*systems, *(ref or []), *filter(None, [src])]
    if to.suffix.lower() not in (".html", ".htm") or to.is_dir():
        raise SemaugError(f"--to names the page to write, so {to} must be a file that ends in .html")
    if to.resolve() in [(path / "report.html" if path.is_dir() else path).resolve() for path in inputs]:
        raise SemaugError(f"{to} is among what is compared. Give --to another name.")
    comet = Comet(**{key: value for key, value in (("model", comet_model), ("python", comet_python)) if value})
    shared, left_out = contests(systems, read_references(ref, src, lang) if ref and lang else None)
    verdict, html = page(shared, left_out, metrics, comet, shlex.join(["semaug", *sys.argv[1:]]))
    with replacing(to) as partial:
        partial.write_text(html, encoding="utf-8")
    print(f"{verdict.text}\nReport: {to}")
