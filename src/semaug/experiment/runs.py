"""The part of a plan that trains one system and scores it."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from semaug.experiment.branch import Branch, Setting
from semaug.experiment.jobs.results import Evaluate, Run, Validate
from semaug.experiment.jobs.training import Finetune, MonoUse
from semaug.experiment.settings import Sampling
from semaug.experiment.systems import System

PREPARING = ("downloaded", "prepared")


def runs(branch: Branch, system: System) -> Iterator[Run]:
    """One for each way to write synthetic sources, and for each seed."""
    for setting in branch.settings if system.base in ("syn", "scn") else [None]:
        for seed in branch.config.seeds:
            yield _run(branch, system, setting, seed)


def suffix(branch: Branch, setting: Setting | None) -> str:
    """Names each part of the setting that is not the first of its list."""
    if setting is None:
        return ""
    first, hbar = branch.settings[0], "auto" if setting.hbar is None else f"{setting.hbar:.12g}"
    return f"-hbar{hbar}" * (setting.hbar != first.hbar) + f"-samples{setting.samples}" * (
        setting.samples != first.samples
    )


def _run(branch: Branch, system: System, setting: Setting | None, seed: int) -> Run:
    config, corpora, builder = branch.config, branch.corpora, branch.builder
    parallel, written = _corpora(branch, system, setting)
    mono = branch.mono if written else None
    label = "-".join([system.base, *([setting.label] if setting else []), f"seed{seed}"])
    model = builder.add(
        Finetune,
        label,
        corpora.estimates.training(config.finetune, sources=2 if system.base == "scn" or system.agreement else 1),
        prepared=corpora.prepared,
        start=branch.start(seed),
        synthetic=parallel,
        mono=MonoUse(targets=mono, synthetic=written, real_share=config.mono.real_share) if mono and written else None,
        objective=system.objective,
        schedule=config.finetune,
        seed=seed,
    )
    common = {"prepared": corpora.prepared, "model": model, "search": config.decode}
    paraphrases = branch.measure(Setting(Sampling().samples, beam=True)) if system.base == "scn" else None
    needs = corpora.estimates.decoding(corpora.valid, 3 * config.decode.beam)
    validated = builder.add(Validate, label, needs, valid=corpora.valid, paraphrases=paraphrases, **common)
    evaluated = {
        name: builder.add(
            Evaluate, label, corpora.estimates.decoding([test], config.decode.beam), test=test, mono=mono, **common
        )
        for name, test in corpora.tests.items()
    }
    row = system.name + suffix(branch, setting)
    changes = system.objective.model_dump(exclude_defaults=True) | system.changes
    return Run(
        system=system.name,
        row=row,
        title=row + f"-seed{seed}" * (seed != config.seeds[0]),
        changes=yaml.safe_dump(changes, default_flow_style=True, sort_keys=False, width=10**6).strip()[1:-1],
        seed=seed,
        model=model,
        start=branch.start(seed),
        synthetic=parallel or written,
        made_from=list(dict.fromkeys(_lineage(branch, model))),
        validated=validated,
        evaluated=evaluated,
    )


def _corpora(branch: Branch, system: System, setting: Setting | None) -> tuple[Path | None, Path | None]:
    """The synthetic sources of the training targets, and those of the monolingual lines."""
    if setting:
        return branch.synthetic(setting), branch.synthetic(setting, mono=True) if branch.mono else None
    if system.base == "bt":
        return (None, branch.back_translated()) if branch.mono else (branch.back_translated(), None)
    return None, None


def _lineage(branch: Branch, artefact: Path) -> Iterator[Path]:
    job = branch.builder.jobs[artefact]
    if job.stage not in PREPARING:
        for parent in job.parents:
            yield from _lineage(branch, parent)
        yield artefact
