"""Robustness: how much of its BLEU a model keeps when a test set is written in other forms."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from random import Random
from typing import Any

from semaug.decoding.translator import Translator
from semaug.evaluation.scores import corpus_bleu
from semaug.jobs.evaluate import TRIED_LINES
from semaug.settings.decoding import Search
from semaug.text.lines import blocks, normalise
from semaug.text.modifiers import MODIFIERS, Context, unpunctuated

OTHER_TYPOGRAPHY = str.maketrans(
    {"'": "’", "’": "'", '"': "”", "“": '"', "”": '"', "„": '"', "-": "‑", "…": "...", "，": ",", "？": "?", "！": "!"}
)
SPANS = ("https://example.org/a?b=1", "1987", "{name}", "<br/>", "👍", "me@example.org", "%d", "Ω₪", "40213", "<i>")


def robustness(
    translator: Translator, test: Sequence[tuple[str, str, str]], search: Search, most: int = TRIED_LINES
) -> list[dict[str, Any]]:
    """A row for each form, from the sources, references and translations of a test set.

    Each compares the BLEU of that form with that of the plain lines. Both are judged without what the form changed.
    """
    model, random = translator.model, Random(0)
    written = [line for line in test if line[0].strip()]
    if not written:
        return []
    sources, references, plain = zip(*written[:: max(1, len(written) // most)][:most], strict=True)
    references, context = (
        tuple(map(model.target.reference, references)),
        Context((model.source.rules, model.target.rules)),
    )

    def row(form: str, found: Iterable[str], judged: Callable[[str], str] = str, size: int = 1) -> dict[str, Any]:
        before, wanted = ([judged(" ".join(group)) for group in blocks(side, size)] for side in (plain, references))
        ours, usual = (corpus_bleu(one, wanted, model.target.language) for one in (list(map(judged, found)), before))
        return {"form": form, "bleu": ours, "plain": usual, "kept": ours / usual if usual else None, "carried": None}

    def translated(lines: Iterable[str]) -> list[str]:
        return translator.translate(lines, **search.model_dump())

    def modified(name: str) -> list[str]:
        return translated(MODIFIERS[name]([line, ""], context, random)[0] for line in sources)

    def without_spans(line: str) -> str:
        for span in SPANS:
            line = line.replace(span, " ")
        return normalise(line)

    with_spans = translated(_inserted(line, span, random) for line, span in zip(sources, cycle(SPANS)))
    carried = sum(span in line for line, span in zip(with_spans, cycle(SPANS))) / len(sources)
    return [
        row("three sentences a line", translated(map(" ".join, blocks(sources, 3))), size=3),
        row("other typography", translated(_typeset(line, random) for line in sources)),
        row("capitals", modified("capitals"), str.lower),
        row("title case", modified("title_case"), str.lower),
        row("no final punctuation", modified("unpunctuated"), lambda line: unpunctuated([line])[0]),
        row("a typing error", modified("typos")),
        row("a span to carry", with_spans, without_spans) | {"carried": carried},
    ]


def _typeset(line: str, random: Random) -> str:
    at = random.randrange(len(line))
    return (
        (line[:at] + random.choice("\u00ad\u200b\u200e") + line[at:])
        .translate(OTHER_TYPOGRAPHY)
        .replace(" ", "\u00a0", 1)
    )


def _inserted(line: str, span: str, random: Random) -> str:
    at = random.choice([i for i, character in enumerate(line) if character == " "] or [len(line) // 2])
    return f"{line[:at]} {span} {line[at:]}"
