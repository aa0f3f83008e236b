"""sacreBLEU and chrF on raw text, with signatures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from semaug.errors import SemaugError
from semaug.text.languages import is_chinese, primary
from semaug.text.lines import mismatch, read_lines

METRICS = ("bleu", "chrf")


class Scores(TypedDict):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str


def score(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> Scores:
    """`references` holds one or more whole translations, each line for line with `hypotheses`."""
    _check(hypotheses, references)
    bleu, chrf = _bleu(language), CHRF()
    return {
        "bleu": bleu.corpus_score(hypotheses, references).score,
        "chrf": chrf.corpus_score(hypotheses, references).score,
        "bleu_signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
    }


def score_files(hypothesis: Path, references: Sequence[Path], language: str) -> Scores:
    hypotheses, *texts = (list(read_lines(path)) for path in (hypothesis, *references))
    for path, text in zip(references, texts, strict=True):
        if len(text) != len(hypotheses):
            raise mismatch(hypothesis, len(hypotheses), path, len(text))
    return score(hypotheses, texts, language)


def corpus_bleu(hypotheses: Sequence[str], reference: Sequence[str], language: str) -> float:
    _check(hypotheses, [reference])
    return float(_bleu(language).corpus_score(hypotheses, [reference]).score)


def _bleu(language: str) -> BLEU:
    # Japanese has no spaces either, and sacreBLEU's tokeniser for it needs MeCab.
    tokenize = "zh" if is_chinese(language) else "char" if primary(language) == "ja" else "13a"
    return BLEU(tokenize=tokenize, force=True)


def _check(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    if not hypotheses or not references:
        raise SemaugError("there is nothing to score")
    for number, reference in enumerate(references, 1):
        if isinstance(reference, str):
            raise SemaugError("each reference must be a list of lines, not one string")
        if len(reference) != len(hypotheses):
            raise SemaugError(f"{len(hypotheses):,} hypotheses, but reference {number} has {len(reference):,} lines")
