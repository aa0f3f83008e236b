"""The page of `semaug compare`: any systems on their common test sets, each against the first."""

from collections.abc import Sequence
from typing import Any

from semaug.evaluation.comet import comet_scores
from semaug.evaluation.scores import ALWAYS, Scored
from semaug.evaluation.significance import bootstrap, compare
from semaug.reporting import provenance, translations
from semaug.reporting.contestants import Contest
from semaug.reporting.entries import TOLERATED, Spread
from semaug.reporting.rendering import render
from semaug.reporting.translations import Output
from semaug.reporting.verdict import Statement, Verdict, judgement, unit
from semaug.settings.comet import Comet
from semaug.settings.section import COMET

NO_P = "A difference without p holds for these very models. To judge a method, give each the same two or more seeds."


def page(
    contests: Sequence[Contest], left_out: Sequence[Contest], asked: Sequence[str], comet: Comet, command: str
) -> tuple[Verdict, str]:
    """The first metric leads."""
    metrics, said = list(dict.fromkeys([*asked, *ALWAYS])), list[Statement]()
    sets = [_judged(contest, _title(contest, contests), metrics, comet, said) for contest in contests]
    if any(line["difference"] and line["difference"].p is None for one in sets for line in one["lines"]):
        said.append(Statement(NO_P, warning=True))
    for one in left_out:
        said.append(Statement(f"{one.name} of {one.origins[0]} is left out: no other has that test set.", warning=True))
    values = {"sets": sets, "metrics": metrics, "metric": metrics[0], "written": provenance.now(), "command": command}
    return Verdict(said), render("compare.html", name="Comparison", verdict=Verdict(said), Spread=Spread, **values)


def _title(contest: Contest, contests: Sequence[Contest]) -> str:
    namesakes = sum(other.name == contest.name for other in contests) > 1
    return contest.name + f" of {contest.contestants[0].name}" * namesakes


def _judged(contest: Contest, title: str, metrics: list[str], comet: Comet, said: list[Statement]) -> dict[str, Any]:
    """One test set's part of the page. Its sentences of the verdict are added to `said`."""
    metric, contestants, scored = metrics[0], contest.contestants, _scored(contest, metrics, comet)
    resampled = [[bootstrap(seed.statistics[metric], metric) for seed in seeds] for seeds in scored]
    base, lines = contestants[0], []
    for one, seeds, bootstraps in zip(contestants, scored, resampled, strict=True):
        scores, found = {name: Spread([seed.scores[name] for seed in seeds]) for name in metrics}, None
        seen = max(one.seen_share or 0, base.seen_share or 0)
        if one is base:
            said.append(Statement(f"On {title}, {base.name} has {scores[metric].mean:.1f} {unit(metric)}."))
        else:
            found = compare(bootstraps, resampled[0], paired=all(one.starts) and one.starts == base.starts)
            found = found if seen <= TOLERATED else found.untested
            text = (
                judgement("It", found)
                if seen <= TOLERATED
                else f"The set is {seen:.1%} seen text, so it gets no verdict."
            )
            said.append(Statement(f"{one.name} has {scores[metric].mean:.1f}. {text}", warning=seen > TOLERATED))
        lines.append({"system": one, "scores": scores, "difference": found})
    first, *others = (
        Output(one.name, one.seeds[0], [seed.statistics for seed in seeds])
        for one, seeds in zip(contestants, scored, strict=True)
    )
    return {
        "title": title,
        "text": contest.text,
        "lines": lines,
        "signatures": dict.fromkeys(
            (name, seed.scores[f"{name}_signature"]) for name in metrics for seeds in scored for seed in seeds
        ),
        "written": translations.section(contest.text, first, others, metric),
    }


def _scored(contest: Contest, metrics: list[str], comet: Comet) -> list[list[Scored]]:
    """Of each contestant's seeds. COMET's model is loaded once for all."""
    every = [lines for one in contest.contestants for lines in one.seeds]
    by_comet = (
        comet_scores(comet, contest.text, every, device="auto")[0]
        if COMET in metrics
        else [Scored({}, {})] * len(every)
    )
    counted = (contest.text.scored(lines, [name for name in metrics if name != COMET]) for lines in every)
    joined = (Scored(a.scores | b.scores, a.statistics | b.statistics) for a, b in zip(counted, by_comet, strict=True))
    return [[next(joined) for _ in one.seeds] for one in contest.contestants]
