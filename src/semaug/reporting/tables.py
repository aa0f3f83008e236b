"""The tables that are written as TSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaug.evaluation.scores import ALWAYS
from semaug.evaluation.significance import Difference
from semaug.jobs.generate import Generate, Generated, Measured
from semaug.reporting.comparisons import Comparison
from semaug.reporting.entries import Entry, Spread, overlap
from semaug.store.records import record, results

SCORE_COLUMNS = ["system", "hbar", "samples", "seed", "test_set", "metric", "score", "signature"]
MEASURES = ["bleu", "syn_real", "syn_syn", "sampled_share"]
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that begins so


def scores(entries: Sequence[Entry], metrics: Sequence[str]) -> pd.DataFrame:
    lines = [
        (
            run.system,
            *((entry.method.hbar, entry.method.samples) if entry.method else (None, None)),
            run.seed,
            test,
            metric,
            found[metric],
            found[f"{metric}_signature"],
        )
        for entry in entries
        for run in entry.runs
        for test in run.evaluated
        for metric in dict.fromkeys([*ALWAYS, *metrics])
        for found in [record(run.holder(test, metric)).results]
    ]
    return pd.DataFrame(lines, columns=SCORE_COLUMNS).astype({"hbar": float})


def comparison(table: Comparison) -> pd.DataFrame:
    lines = []
    for entry, about, cells, rival in table.lines:
        line = {"system": entry.name, **about, "seeds": len(entry.runs), "against": rival.name}
        for test, (score, difference) in zip(table.sets, cells, strict=True):
            name = "valid" if test is None else f"test.{test}"
            line |= {f"{name}.{table.metric}": score.mean, f"{name}.sd": score.sd}
            values = _difference(difference) | {"seen_share": overlap([entry, rival], test).share}
            line |= {f"{name}.{key}": value for key, value in values.items()}
        line |= {"parameters": entry.trained[0].parameters, "updates": entry.updates, "seconds": entry.cost()}
        lines.append(line | {"gpu_seconds": entry.cost("gpu_seconds"), "settings": entry.first.recipe})
    return pd.DataFrame(lines)


def _difference(found: Difference | None) -> dict[str, float | None]:
    values = (found.gain, Spread(found.gains).sd, found.p, found.margin, found.lines_margin) if found else (None,) * 5
    return dict(zip(("gain", "gain_sd", "p", "margin", "lines_margin"), values, strict=True))


def synthesis(measured: Sequence[Measured]) -> pd.DataFrame:
    lines = [
        {
            "method": "beam" if one.method.hbar is None else "controllable",
            "hbar": one.method.hbar,
            "samples": one.method.samples,
        }
        | {name: getattr(one, name) for name in MEASURES}
        | {"min_p": one.method.min_p}
        for one in measured
    ]
    return pd.DataFrame(lines).astype({"hbar": float, "syn_syn": float, "min_p": float})


def entropies(measured: Sequence[Measured]) -> pd.DataFrame:
    """How many steps of each measurement had an entropy in each bin."""
    lines = [
        (
            one.method.hbar,
            one.method.samples,
            i / one.entropies["bins_a_nat"],
            (i + 1) / one.entropies["bins_a_nat"],
            steps,
            one.method.min_p,
        )
        for one in measured
        for i, steps in enumerate(one.entropies["counts"])
    ]
    return pd.DataFrame(lines, columns=["hbar", "samples", "from_nats", "to_nats", "steps", "min_p"])


def corpora(synthetic: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Monolingual lines have no real source to copy."""
    return [
        {
            "corpus": name,
            "method": counts.method.name,
            "hbar": counts.method.hbar,
            "samples": counts.method.samples,
            "min_p": counts.method.min_p,
            "auto": bool(job.sweep),
            "sentences": counts.samples,
            "sampled_share": counts.drawn / max(1, counts.steps),
            "copied_share": None if job.mono else counts.copies / counts.samples,
        }
        for name, path in synthetic.items()
        for job, counts in [(Generate.model_validate(record(path).settings), results(path, Generated))]
    ]


def write(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if "samples" in table:
        table = table.astype({"samples": "Int64"})
    table = table.round(4)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell for cell in table[name]
        ]
    table.to_csv(path, sep="\t", index=False, lineterminator="\n")
