"""The part of a plan that quantifies variation and diagnoses latents."""

from collections.abc import Sequence
from pathlib import Path

from semaug.jobs.report import Run
from semaug.jobs.train import Finetune
from semaug.jobs.variants import DRAWS, Diagnose, Variation, Vary
from semaug.plan.branch import Branch
from semaug.settings.decoding import Sampling

FEWEST_VARIANTS, MOST_VARIANTS = 2, 10  # every pair of them is scored


def variation(trained: Sequence[tuple[Branch, Run]]) -> Variation:
    """Empty without a latent system. The baselines are there to be compared with."""
    latent = [(branch, run) for branch, run in trained if branch.config.model.latent]
    compared = [
        (branch, run) for branch, run in trained if latent and (branch.config.model.latent or _plain(branch, run))
    ]
    return Variation(
        varied={run.title: _vary(branch, run) for branch, run in compared},
        diagnosed={run.title: _diagnose(branch, run) for branch, run in latent},
    )


def _plain(branch: Branch, run: Run) -> bool:
    job = branch.builder.jobs[run.model]
    return isinstance(job, Finetune) and job.objective.base == "baseline"


def _vary(branch: Branch, run: Run) -> dict[str, Path]:
    config, label = branch.config, branch.builder.jobs[run.model].label
    variants = min(max(config.samples[0], FEWEST_VARIANTS), MOST_VARIANTS)
    hbar = [hbar for hbar in config.hbar if hbar is not None] or [Sampling().hbar]
    fields = {"model": run.model, "variants": variants, "hbar": hbar, "search": config.decode}
    hypotheses = variants * (2 + len(hbar))
    return {
        name: branch.builder.add(
            Vary, label, branch.corpora.estimates.decoding([test], hypotheses), test=test, **fields
        )
        for name, test in branch.corpora.tests.items()
    }


def _diagnose(branch: Branch, run: Run) -> Path:
    needs, label = branch.corpora.estimates.decoding(branch.corpora.valid, DRAWS), branch.builder.jobs[run.model].label
    return branch.builder.add(Diagnose, label, needs, prepared=branch.prepared, model=run.model)
