"""The part of a plan that trains one system and scores it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from xxhash import xxh3_64_hexdigest

from semaug.jobs.evaluate import Evaluate, Validate
from semaug.jobs.report import Run
from semaug.jobs.train import Finetune, MonoUse
from semaug.plan.branch import Branch, Setting
from semaug.settings.decoding import Sampling
from semaug.settings.systems import WEIGHTS, System

PREPARING = ("downloaded", "prepared")
KINDRED: dict[str, Any] = dict.fromkeys(("finetune", "decode", "precision", "mono"), True) | {
    "synthesis": {"seed", "block"}
}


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
    config, corpora, builder, estimates = (
        branch.config,
        branch.corpora,
        branch.builder,
        branch.estimates(branch.config.start),
    )
    parallel, written = _corpora(branch, system, setting)
    mono, start = branch.mono if written else None, branch.start(seed)
    kind = [
        config.model.latent,
        system.base,
        system.tag and "tagged",
        system.agreement and "rdrop",
        setting and setting.label,
    ]
    label = "-".join(str(part) for part in (*kind, f"seed{seed}") if part)
    model = builder.add(
        Finetune,
        label,
        estimates.training(config.finetune, sources=2 if system.base == "scn" or system.agreement else 1),
        prepared=corpora.prepared,
        start=start,
        synthetic=parallel,
        mono=MonoUse(targets=mono, synthetic=written, real_share=config.mono.real_share) if mono and written else None,
        objective=system.objective,
        schedule=config.finetune,
        seed=seed,
    )
    paraphrases = branch.measure(Setting(Sampling().samples, beam=True)) if system.base == "scn" else None
    needs = estimates.decoding(corpora.valid, 3 * config.decode.beam)
    validated = builder.add(
        Validate,
        label,
        needs,
        valid=corpora.valid,
        paraphrases=paraphrases,
        prepared=corpora.prepared,
        model=model,
        search=config.decode,
    )
    row = system.name + suffix(branch, setting)
    changes = system.objective.model_dump(exclude_defaults=True) | system.changes
    return Run(
        system=system.name,
        row=row,
        title=row + f"-seed{seed}" * (seed != config.seeds[0]),
        changes=yaml.safe_dump(changes, default_flow_style=True, sort_keys=False, width=10**6).strip()[1:-1],
        seed=seed,
        model=model,
        start=start,
        synthetic=parallel or written,
        # Seeds share the first one's model of both directions as their reverse model, but one alone needs only its own.
        made_from=[
            path for path in dict.fromkeys(_lineage(branch, model)) if path == start or path.parent.name != "start"
        ],
        family=_family(branch, system, setting, mono),
        validated=validated,
        evaluated=evaluations(branch, label, model, mono),
    )


def evaluations(branch: Branch, label: str, model: Path, mono: Path | None = None) -> dict[str, Path]:
    search, estimates = branch.config.decode, branch.estimates(branch.config.start)
    fields = {"prepared": branch.prepared, "model": model, "search": search, "mono": mono}
    return {
        name: branch.builder.add(Evaluate, label, estimates.decoding([test], search.beam), test=test, **fields)
        for name, test in branch.corpora.tests.items()
    }


def _corpora(branch: Branch, system: System, setting: Setting | None) -> tuple[Path | None, Path | None]:
    """The synthetic sources of the training targets, and those of the monolingual lines."""
    if setting:
        return branch.synthetic(setting), branch.synthetic(setting, mono=True) if branch.mono else None
    if system.base == "bt":
        return (None, branch.back_translated()) if branch.mono else (branch.back_translated(), None)
    return None, None


def _family(branch: Branch, system: System, setting: Setting | None, mono: Path | None) -> str:
    config = branch.config
    artefacts = branch.start(config.seeds[0]), setting and branch.reverse, mono, config.data.weights
    settings = system.objective.model_dump(exclude=set(WEIGHTS)), config.model_dump(include=KINDRED)
    return xxh3_64_hexdigest(repr((artefacts, settings)).encode())


def _lineage(branch: Branch, artefact: Path) -> Iterator[Path]:
    job = branch.builder.jobs[artefact]
    if job.stage not in PREPARING:
        for parent in job.parents:
            yield from _lineage(branch, parent)
        yield artefact
