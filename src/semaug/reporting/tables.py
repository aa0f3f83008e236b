"""The tables that are written as TSV."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from semaug.evaluation.scores import METRICS
from semaug.experiment.jobs import Run
from semaug.experiment.store import record

SCORE_COLUMNS = ["system", "hbar", "samples", "seed", "test_set", "metric", "score", "signature"]
MEASURES = ["bleu", "syn_real", "syn_syn", "sampled_share"]


def scores(runs: Sequence[Run]) -> pd.DataFrame:
    rows = []
    for run in runs:
        for test_set, artefact in run.evaluated.items():
            results = record(artefact)["results"]
            rows += [
                (
                    run.system,
                    run.hbar,
                    run.samples,
                    run.seed,
                    test_set,
                    metric,
                    results[metric],
                    results[f"{metric}_signature"],
                )
                for metric in METRICS
            ]
    return pd.DataFrame(rows, columns=SCORE_COLUMNS).astype({"hbar": float, "samples": "Int64"}).round({"score": 4})


def synthesis(measured: Sequence[Path]) -> pd.DataFrame:
    rows = []
    for made in map(record, measured):
        method, sampling = made["settings"]["method"], made["settings"]["sampling"]
        hbar = None if method == "beam" else float(sampling["hbar"])
        rows.append((method, hbar, sampling["samples"], *(made["results"][name] for name in MEASURES)))
    table = pd.DataFrame(rows, columns=["method", "hbar", "samples", *MEASURES])
    return table.astype({"hbar": float, "syn_syn": float}).round(dict.fromkeys(MEASURES, 4))


def write(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", index=False, lineterminator="\n")
