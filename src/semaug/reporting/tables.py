"""The tables that are written as TSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaug.evaluation.scores import ALWAYS
from semaug.evaluation.significance import Difference
from semaug.reporting.comparisons import Comparison
from semaug.reporting.entries import Row, Sources, Spread, overlap
from semaug.store.records import record

SCORE_COLUMNS = ["system", "hbar", "samples", "seed", "test_set", "metric", "score", "signature"]
MEASURES = ["bleu", "syn_real", "syn_syn", "sampled_share"]
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that begins so


def scores(rows: Sequence[Row], metrics: Sequence[str]) -> pd.DataFrame:
    lines = [
        (
            run.system,
            *(row.sources or (None,) * 3)[1:],
            run.seed,
            test,
            metric,
            found[metric],
            found[f"{metric}_signature"],
        )
        for row in rows
        for run in row.runs
        for test, artefact in run.evaluated.items()
        for found in [record(artefact)["results"]]
        for metric in dict.fromkeys([*ALWAYS, *metrics])
    ]
    return pd.DataFrame(lines, columns=SCORE_COLUMNS).astype({"hbar": float})


def comparison(table: Comparison) -> pd.DataFrame:
    lines = []
    for row, about, cells, rival in table.lines:
        line = {"system": row.name, **about, "seeds": len(row.runs), "against": rival.name}
        for test, (score, difference) in zip(table.sets, cells, strict=True):
            name = "valid" if test is None else f"test.{test}"
            line |= {f"{name}.{table.metric}": score.mean, f"{name}.sd": score.sd}
            values = _difference(difference) | {"seen_share": overlap([row, rival], test).share}
            line |= {f"{name}.{key}": value for key, value in values.items()}
        line |= {"parameters": row.parameters, "updates": row.updates, "seconds": row.cost()}
        lines.append(line | {"gpu_seconds": row.cost("gpu_seconds"), "settings": row.runs[0].changes})
    return pd.DataFrame(lines)


def _difference(found: Difference | None) -> dict[str, float | None]:
    values = (found.gain, Spread(found.gains).sd, found.p, found.margin, found.lines_margin) if found else (None,) * 5
    return dict(zip(("gain", "gain_sd", "p", "margin", "lines_margin"), values, strict=True))


def synthesis(measured: Sequence[Path]) -> pd.DataFrame:
    lines = [
        (made["settings"]["method"], *Sources.of(made)[1:], *(made["results"][name] for name in MEASURES))
        for made in map(record, measured)
    ]
    return pd.DataFrame(lines, columns=["method", "hbar", "samples", *MEASURES]).astype(
        {"hbar": float, "syn_syn": float}
    )


def entropies(measured: Sequence[Path]) -> pd.DataFrame:
    """How many steps of each measurement had an entropy in each bin."""
    lines = [
        (*Sources.of(made)[1:], i / histogram["bins_a_nat"], (i + 1) / histogram["bins_a_nat"], steps)
        for made in map(record, measured)
        for histogram in [made["results"]["entropies"]]
        for i, steps in enumerate(histogram["counts"])
    ]
    return pd.DataFrame(lines, columns=["hbar", "samples", "from_nats", "to_nats", "steps"])


def corpora(synthetic: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Monolingual lines have no real source to copy."""
    return [
        {
            "corpus": name,
            **Sources.of(made)._asdict(),
            "auto": bool(made["settings"].get("sweep")),
            "sentences": counts["samples"],
            "sampled_share": counts["drawn"] / max(1, counts["steps"]),
            "copied_share": None if made["settings"].get("mono") else counts["copies"] / counts["samples"],
        }
        for name, made in zip(synthetic, map(record, synthetic.values()), strict=True)
        for counts in [made["results"]]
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
