"""A system's recipe, with the jobs that score its model."""

from collections.abc import Iterator
from pathlib import Path

import yaml
from xxhash import xxh3_64_hexdigest

from semaug.errors import SemaugError
from semaug.jobs.evaluate import Score, Validate
from semaug.jobs.report import Run
from semaug.plan import variants
from semaug.plan.branch import Branch
from semaug.plan.recipe import Recipe, Recipes
from semaug.settings.decoding import Sample
from semaug.settings.objective import WEIGHTS
from semaug.settings.section import merged
from semaug.settings.systems import System

PREPARING = ("downloaded", "prepared")
TEXTS = ("prepared", "monolingual", "adopted")


def recipes_of(recipes: Recipes, system: System) -> Iterator[Recipe]:
    """One for each seed, and for each value of ħ and N that makes a difference to it."""
    branch, models = recipes.branch(system), set()
    for defaults in branch.defaults:
        seeds = [Recipe(recipes, branch, system, defaults, seed) for seed in branch.config.seeds]
        if len({recipe.final().path for recipe in seeds}) < len(seeds):
            raise SemaugError(f"config: systems: {system.name}: its steps fix the seed, so all seeds give one model")
        if (model := seeds[0].final().path) not in models:
            models.add(model)
            yield from seeds


def suffix(branch: Branch, defaults: Sample) -> str:
    """The part of a name that says which of ħ and N is not the first of its list."""
    first, hbar = branch.defaults[0], "auto" if defaults.hbar is None else f"{defaults.hbar:.12g}"
    samples = f"-samples{defaults.samples}" * (defaults.samples != first.samples)
    return f"-hbar{hbar}" * (defaults.hbar != first.hbar) + samples


def run(recipe: Recipe, with_variants: bool) -> Run:
    branch, system, config, model = recipe.branch, recipe.system, recipe.branch.config, recipe.final()
    lineage = branch.lineage(model.path)
    trainings = recipe.trainings(model.path)
    last, generated = trainings[-1], list(branch.generated(model.path))
    on_mono = [
        job.data for job in trainings if any(getattr(branch.unfiltered(path), "mono", None) for path in job.data.pairs)
    ]
    # Seeds share the first one's model of both directions as their reverse model, but one alone needs only its own.
    spare = [job for job in trainings if config.directions == "both" and not job.phase and job.seed != recipe.seed]
    entry = system.name + suffix(branch, recipe.defaults)
    return Run(
        system=system.name,
        entry=entry,
        title=entry + f"-seed{recipe.seed}" * (recipe.seed != config.seeds[0]),
        recipe=yaml.safe_dump(system.steps | system.changes, default_flow_style=True, sort_keys=False, width=10**6)[
            1:-2
        ],
        family=_family(recipe, [job.path.name for job in lineage if job.stage in TEXTS]),
        seed=recipe.seed,
        model=model.path,
        start=last.init if last.path == model.path and isinstance(last.init, Path) else None,
        objective=last.objective,
        both_directions=any(job.directions == "both" for job in trainings),
        real_share=on_mono[-1].real_share if on_mono else None,
        synthetic=min(generated, key=lambda job: (-job.side, bool(job.mono))).path if generated else None,
        made_from=[job.path for job in lineage if job.stage not in PREPARING and job not in spare],
        unaided={
            job.label: job.path
            for job in lineage
            if isinstance(job, Validate | Score) and not branch.has_synthetic(job.path)
        },
        search=config.decode,
        validated=branch.validate(model),
        evaluated=branch.evaluate(model),
        varied=variants.vary(branch, model)
        if model.latent or (with_variants and not branch.has_synthetic(model.path))
        else {},
        diagnosed=variants.diagnose(branch, model) if model.latent else None,
    )


def _family(recipe: Recipe, texts: list[str]) -> str:
    system, settings = recipe.system, recipe.branch.config.described
    steps = merged(system.steps, {system.last: {"train": dict.fromkeys(WEIGHTS)}})
    settings = merged(settings, {"hbar": None, "samples": None, "synthesis": {"method": None}})
    return xxh3_64_hexdigest(yaml.safe_dump([steps, settings, texts]).encode())
