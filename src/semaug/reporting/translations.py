"""What systems wrote for one test set: their lengths, their scores by sentence length, and examples."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from semaug.evaluation.held_out import HeldOut
from semaug.evaluation.metrics import sacre_bleu, score_of
from semaug.evaluation.scores import Statistics
from semaug.settings.section import COMET
from semaug.text.languages import language

BUCKETS = 4  # of about equal size, by length
SHOWN = 5  # lines of each kind
MOST_COMPARED = 4  # systems whose wins and losses are shown


class Output(NamedTuple):
    """A system's work on a test set."""

    name: str
    lines: list[str]  # of its first seed
    statistics: list[Statistics]  # of each seed


def length_ratio(seeds: Sequence[Statistics]) -> float:
    """Of translations to references, as BLEU counts them."""
    return fmean(ours / max(1, theirs) for seed in seeds for ours, theirs in [np.sum(seed["bleu"], 0)[:2]])


def section(text: HeldOut, base: Output, others: Sequence[Output], metric: str) -> dict[str, Any]:
    """What templates/translations.html shows. Single lines are ranked by chrF, or by COMET if that leads."""
    outputs, ranking = [base, *others], COMET if metric == COMET else "chrf"
    judged, buckets = text.judged, dict(_buckets(text))

    def example(place: int, shown: Sequence[Output]) -> dict[str, Any]:
        i = judged[place]
        lines = [_pieces(one.lines[i], text.language) for one in shown]
        return {
            "line": i + 1,
            "source": text.sources[i] if text.sources else None,
            "references": text.references[i],
            "outputs": [
                {
                    "name": one.name,
                    "score": score_of(one.statistics[0][ranking][place], ranking),
                    "pieces": [(piece, piece.strip() not in theirs) for piece in ours],
                }
                for one, ours, other in zip(shown, lines, lines[::-1], strict=True)
                for theirs in [set(map(str.strip, other))]
            ],
        }

    def duel(other: Output) -> dict[str, Any]:
        ours, theirs = (
            np.array([score_of(line, ranking) for line in one.statistics[0][ranking]]) for one in (other, base)
        )
        gains = (ours - theirs).round(6)
        order = np.argsort(-gains, kind="stable")
        kinds = {
            "The greatest wins": order[gains[order] > 0][:SHOWN],
            "The greatest losses": order[gains[order] < 0][::-1][:SHOWN],
            "Lines at even intervals": spaced,
        }
        return {
            "name": other.name,
            "counts": [int(count.sum()) for count in (gains > 0, gains < 0, gains == 0)],
            "kinds": {
                kind: [example(i, [other, base]) for i in places] for kind, places in kinds.items() if len(places)
            },
        }

    spaced = np.unique(np.linspace(0, len(judged) - 1, SHOWN).astype(int))
    return {
        "base": base.name,
        "ranking": ranking,
        "buckets": {name: len(places) for name, places in buckets.items()},
        "systems": [
            {
                "name": one.name,
                "ratio": length_ratio(one.statistics),
                "scores": [
                    fmean(score_of(lines[places].sum(0).tolist(), metric) for lines in seeds)
                    for places in buckets.values()
                ],
            }
            for one in outputs
            for seeds in [[np.array(seed[metric]) for seed in one.statistics]]
        ],
        "duels": list(map(duel, others[:MOST_COMPARED])),
        "alone": [] if others else [example(i, [base]) for i in spaced],
    }


def _buckets(text: HeldOut) -> Iterator[tuple[str, list[int]]]:
    """The places of the scored lines, by the tokens that BLEU finds in their first reference."""
    tokenizer = sacre_bleu(text.language).tokenizer
    lengths = np.array([len(tokenizer(text.references[i][0]).split()) for i in text.judged])
    numbers = np.quantile(lengths, np.arange(1, BUCKETS) / BUCKETS, method="lower").searchsorted(lengths)
    for number in np.unique(numbers):
        [places] = np.nonzero(numbers == number)
        yield "–".join(map(str, dict.fromkeys([lengths[places].min(), lengths[places].max()]))), places.tolist()


def _pieces(line: str, code: str) -> list[str]:
    """Words with the space after them, or characters in a script without spaces."""
    return [f"{word} " for word in line.split()] if language(code).spaced else list(line)
