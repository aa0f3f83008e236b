"""The part of a plan that compares the variants of latent decoders, and diagnoses their latents."""

from pathlib import Path

from semaug.jobs.variants import DRAWS, Diagnose, Vary
from semaug.plan.branch import Branch, Model
from semaug.settings.decoding import HBAR

FEWEST_VARIANTS, MOST_VARIANTS = 2, 10  # every pair of them is scored


def vary(branch: Branch, model: Model) -> dict[str, Path]:
    config, estimates = branch.config, branch.estimates(model.parameters)
    variants = min(max(config.samples[0], FEWEST_VARIANTS), MOST_VARIANTS)
    hbar = [hbar for hbar in config.hbar if hbar is not None] or [HBAR]
    fields = {"model": model.path, "variants": variants, "hbar": hbar, "search": config.decode, "as_is": config.as_is}
    return {
        name: branch.builder.add(
            Vary, "variants", estimates.decoding([test], variants * (2 + len(hbar))), test=test, **fields
        )
        for name, test in branch.corpora.tests.items()
    }


def diagnose(branch: Branch, model: Model) -> Path:
    needs = branch.estimates(model.parameters).decoding(branch.corpora.valid, DRAWS)
    return branch.builder.add(Diagnose, "latents", needs, prepared=branch.prepared, model=model.path)
