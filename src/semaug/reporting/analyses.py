"""What validation found out about each system beside its score: its latent, and its way with paraphrases."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from semaug.reporting.entries import Row

IDENTIFIES = 0.5  # the share of paraphrases that find their source by μ
USED = 0.5  # the BLEU that another sentence's z must cost


def latents(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Alive is a z that both identifies its sentence and matters to the decoder."""
    found = _means(rows, "latent", ("gate", "sigma", "spread", "retrieval", "candidates", "wrong_z"))
    for latent in found:
        identifies, used = (latent["retrieval"] or 0) >= IDENTIFIES, latent["wrong_z"] <= -USED
        latent |= {"identifies": identifies, "used": used, "alive": identifies and used}
    return found


def consistency(rows: Sequence[Row]) -> list[dict[str, Any]]:
    return _means(rows, "paraphrases", ("groups", "chrf", "identical"))


def paraphrases(rows: Sequence[Row]) -> list[dict[str, str]]:
    """Table 8, from the first seeds: a record for each system's translation of each source."""
    return [
        {"target": group["target"], "source": source, "system": row.name, "translation": translation}
        for row in rows
        for group in row.results(None)[0].get("paraphrases", {}).get("examples", [])
        for source, translation in zip(group["sources"], group["translations"], strict=True)
    ]


def projections(rows: Sequence[Row]) -> list[dict[str, Any]]:
    return [{"system": row.name} | point for row in rows for point in row.results(None)[0].get("projection", [])]


def _means(rows: Sequence[Row], analysis: str, keys: Sequence[str]) -> list[dict[str, Any]]:
    """Over seeds, for the rows that have this analysis."""
    found = []
    for row in rows:
        if seeds := [results[analysis] for results in row.results(None) if analysis in results]:
            known = {key: [seed[key] for seed in seeds if seed[key] is not None] for key in keys}
            found.append(
                {"system": row.name} | {key: fmean(values) if values else None for key, values in known.items()}
            )
    return found
