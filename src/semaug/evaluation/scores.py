"""Scores on raw text, with signatures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from semaug.errors import SemaugError
from semaug.evaluation.metrics import METRICS
from semaug.settings.section import COMET
from semaug.text.lines import mismatch, read_lines

ALWAYS = ("bleu", "chrf")

References = Sequence[Sequence[str | None]]  # whole translations, line for line; None where one lacks a line


Statistics = dict[str, list[list[float]]]  # by metric, of each line; a score follows from their sums


class Scored(NamedTuple):
    scores: dict[str, Any]  # by metric, and its signature under <metric>_signature
    statistics: Statistics


def scored(hypotheses: Sequence[str], references: References, language: str, metrics: Iterable[str]) -> Scored:
    """Both sides are put in NFC, as models write it. Where that changes a line, the signatures end in `unicode:nfc`."""
    _check(hypotheses, references)
    given = [list(lines) for lines in (hypotheses, *references)]
    composed: list[Any] = [[line and normalize("NFC", line) for line in lines] for lines in given]
    form = "" if composed == given else "|unicode:nfc"
    scores, signatures, statistics = {}, {}, {}
    for name in metrics:
        metric = METRICS[name](language)
        statistics[name] = metric._extract_corpus_statistics(composed[0], composed[1:])
        scores[name] = metric._aggregate_and_compute(statistics[name]).score
        signatures[f"{name}_signature"] = f"{metric.get_signature()}{form}"
    return Scored(scores | signatures, statistics)


def score(hypotheses: Sequence[str], references: References, language: str, more: Iterable[str] = ()) -> dict[str, Any]:
    """sacreBLEU, chrF and any `more` metrics."""
    more = [name.lower() for name in more]
    if COMET in more:
        raise SemaugError("COMET needs the sources too. List it in a config's `metrics`, or use `semaug compare`.")
    if unknown := [name for name in more if name not in METRICS]:
        raise SemaugError(f"'{unknown[0]}' is no metric. There are: {', '.join(METRICS)}.")
    return scored(hypotheses, references, language, dict.fromkeys([*ALWAYS, *more])).scores


def score_files(
    hypothesis: Path, references: Sequence[Path], language: str, more: Sequence[str] = ()
) -> dict[str, Any]:
    hypotheses, *texts = (list(read_lines(path)) for path in (hypothesis, *references))
    for path, text in zip(references, texts, strict=True):
        if len(text) != len(hypotheses):
            raise mismatch(hypothesis, len(hypotheses), path, len(text))
    return score(hypotheses, texts, language, more)


def corpus_bleu(hypotheses: Sequence[str], reference: Sequence[str], language: str) -> float:
    return float(scored(hypotheses, [reference], language, ["bleu"]).scores["bleu"])


def against(reference: Sequence[str], language: str, name: str) -> Callable[[Sequence[str]], float]:
    """A metric for many translations of one text, whose reference is counted once."""
    metric = METRICS[name](language)
    metric._ref_cache = metric._cache_references([[normalize("NFC", line) for line in reference]])
    return lambda lines: float(metric.corpus_score([normalize("NFC", line) for line in lines], None).score)


def _check(hypotheses: Sequence[str], references: References) -> None:
    if not hypotheses or not references:
        raise SemaugError("there is nothing to score")
    for number, reference in enumerate(references, 1):
        if isinstance(reference, str):
            raise SemaugError("each reference must be a list of lines, not one string")
        if len(reference) != len(hypotheses):
            raise SemaugError(f"{len(hypotheses):,} hypotheses, but reference {number} has {len(reference):,} lines")
