"""The metric COMET (Rei et al., 2020), times 100."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any
from unicodedata import normalize

from semaug.errors import SemaugError
from semaug.evaluation.held_out import HeldOut
from semaug.evaluation.scores import Scored
from semaug.inputs.comet import ask
from semaug.inputs.hub import is_hub_name
from semaug.settings.comet import Comet
from semaug.settings.section import COMET


def comet_scores(
    comet: Comet, text: HeldOut, translations: Sequence[Sequence[str]], **options: Any
) -> tuple[list[Scored], str | None]:
    """The scores of several translations of a text, and the GPU that was used. References are averaged."""
    if text.sources is None:
        raise SemaugError("COMET needs the sources too. Give them with --src.")
    triples = [
        [[(text.sources[i], lines[i], reference) for reference in text.references[i]] for i in text.judged]
        for lines in translations
    ]
    distinct = list(dict.fromkeys(triple for lines in triples for line in lines for triple in line))
    samples = [
        {key: normalize("NFC", side) for key, side in zip(("src", "mt", "ref"), triple, strict=True)}
        for triple in distinct
    ]
    answer = ask(comet, samples, **options)
    scores = dict(zip(distinct, answer["scores"], strict=True))
    model = comet.model if is_hub_name(comet.model) else Path(comet.model).name
    signature = f"model:{model}|id:{answer['identity'][:12]}|version:{answer['version']}{text.form}"
    by_line = [[100 * fmean(map(scores.__getitem__, line)) for line in lines] for lines in triples]
    return [
        Scored({COMET: fmean(lines), f"{COMET}_signature": signature}, {COMET: [[line, 1] for line in lines]})
        for lines in by_line
    ], answer["gpu"]
