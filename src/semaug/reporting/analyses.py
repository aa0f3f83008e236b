"""What validation found out about each system beside its score: its latent, and its way with paraphrases."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from semaug.reporting.entries import Entry

IDENTIFIES = 0.5  # the share of paraphrases that find their source by μ
USED = 0.5  # the BLEU that another sentence's z must cost


def latents(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Alive is a z that both identifies its sentence and matters to the decoder."""
    found = _means(entries, "latent", ("gate", "sigma", "spread", "retrieval", "candidates", "wrong_z"))
    for latent in found:
        identifies, used = (latent["retrieval"] or 0) >= IDENTIFIES, latent["wrong_z"] <= -USED
        latent |= {"identifies": identifies, "used": used, "alive": identifies and used}
    return found


def consistency(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    return _means(entries, "paraphrases", ("groups", "chrf", "identical"))


def paraphrases(entries: Sequence[Entry]) -> list[dict[str, str]]:
    """Table 8, from the first seeds: a record for each system's translation of each source."""
    return [
        {"target": group["target"], "source": source, "system": entry.name, "translation": translation}
        for entry in entries
        for group in entry.results(None)[0].get("paraphrases", {}).get("examples", [])
        for source, translation in zip(group["sources"], group["translations"], strict=True)
    ]


def projections(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    return [
        {"system": entry.name} | point for entry in entries for point in entry.results(None)[0].get("projection", [])
    ]


def _means(entries: Sequence[Entry], analysis: str, keys: Sequence[str]) -> list[dict[str, Any]]:
    """Over seeds, for the entries that have this analysis."""
    found = []
    for entry in entries:
        if seeds := [results[analysis] for results in entry.results(None) if analysis in results]:
            known = {key: [seed[key] for seed in seeds if seed[key] is not None] for key in keys}
            found.append(
                {"system": entry.name} | {key: fmean(values) if values else None for key, values in known.items()}
            )
    return found
