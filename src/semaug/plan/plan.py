"""From a config to the artefacts that it needs, and the view that shows them."""

from pathlib import Path

import yaml

from semaug.errors import SemaugError
from semaug.jobs.base import Job, Needs
from semaug.jobs.generate import Generate
from semaug.jobs.report import Report, Run, Sweep
from semaug.jobs.train import Train
from semaug.plan import cleaning
from semaug.plan.recipe import Recipe, Recipes
from semaug.plan.runs import recipes_of, run, suffix
from semaug.plan.scores import scored
from semaug.settings.config import Config
from semaug.settings.decoding import Beam, Method
from semaug.settings.systems import SHARED, System, built_in
from semaug.store.paths import RESULTS
from semaug.text.dropped import TABLE

# The experiment's own synthetic corpora, which it has whatever its systems use.
OWN = System(name="synthesis", steps={name: SHARED[name] for name in ("synthetic", "synthetic-mono")})


class Plan:
    """The `jobs` of an experiment by artefact, the artefacts of its `targets`, and the `view`: stored paths by name."""

    def __init__(self, config: Config) -> None:
        self.config, self.folder = config, RESULTS / config.name
        self.jobs: dict[Path, Job] = {}
        self.view: dict[str, Path] = {}
        self._recipes = Recipes(config, self.jobs)
        self._own = own = self._recipes.own
        self._synthetic: dict[str, Path] = {}  # by their names in the view
        prepared = filter(None, [own.prepared, own.mono()])
        recipes = [recipe for system in config.systems for recipe in recipes_of(self._recipes, system)]
        with_variants = any(recipe.final().latent for recipe in recipes)
        self.runs = runs = [self._scored(run(recipe, with_variants)) for recipe in recipes]
        generated = [job for job in self.jobs.values() if isinstance(job, Generate)]
        if config.data.source_mono and generated and not any(job.mono and not job.side for job in generated):
            raise SemaugError("config: no system learns from data.source_mono. Add semaug to systems, or remove it.")

        self._cleaning = cleaning.tables(own, self._recipes, runs)
        self.view |= {name: artefact / TABLE for name, artefact in self._cleaning.items()}

        # Systems whose pairs all come from elsewhere do not wait for the reverse model.
        elsewhere = self._of("generated", "adopted") and not any("reverse" in recipe.results for recipe in recipes)
        taught = [one for one in runs if elsewhere and own.teachers(one.model)]
        teachers = self._show_first_teacher(taught[0]) if taught else self._show_reverse()
        for recipe, one in zip(recipes, runs, strict=True):
            self._show_run(recipe, one)
        measured = own.sweep(teachers) if own.prepared and teachers else []
        sweep = [self._sweep(measured, teachers)] if measured else []
        idle = bool(elsewhere and not taught and not config.sweep)
        report = (
            [self._report(measured * (not idle), recipes, runs, idle)] if own.prepared else [*self._synthetic.values()]
        )
        self.targets = {
            "download": self._of("downloaded"),
            "prepare": list(dict.fromkeys([*prepared, *self._of("prepared", "monolingual", "listed")])),
            "reverse": teachers,
            "sweep": sweep,
            "synthesize": [*sweep, *self._synthetic.values()],
            "train": [one.model for one in runs],
            "evaluate": report,  # which holds scores.tsv
            "report": sweep * (not idle) + report,
            "all": sweep * (not idle) + report,
        }

    @property
    def corpora(self) -> list[str]:
        """The digests of the text that the experiment learns from."""
        own = self._own
        return [dataset.digest for dataset in own.texts("target" if own.prepared else "mono")]

    def lineage(self, artefact: Path) -> list[Job]:
        return self._own.lineage(artefact)

    def _of(self, *stages: str) -> list[Path]:
        return [path for path, job in self.jobs.items() if job.stage in stages]

    def _scored(self, one: Run) -> Run:
        artefacts, builder = [one.validated, *one.evaluated.values()], self._own.builder
        found = {name: {path.name: scored(builder, path, name) for path in artefacts} for name in self.config.metrics}
        return one.model_copy(update={"scored": found})

    def _show(self, name: str, stored: Path) -> None:
        if self.view.setdefault(name, stored) != stored:
            raise SemaugError(f"config: systems: two results would both be called '{name}'. Rename a system.")

    def _show_corpus(self, name: str, artefact: Path) -> None:
        if artefact not in self._synthetic.values() and isinstance(self.jobs[artefact], Generate):
            self._synthetic[name] = artefact
            self._show(name, artefact / "corpus")

    def _show_reverse(self) -> list[Path]:
        """The shared reverse model and its corpora, unless the config asks for no samples."""
        own, config = self._own, self.config
        writes = config.hbar or config.synthesis.method == "beam"
        recipes = [Recipe(self._recipes, own, OWN, defaults, config.seeds[0]) for defaults in own.defaults]
        for recipe in recipes if writes else ():
            for name, step in zip(OWN.steps, list(OWN.steps)[not own.prepared :], strict=False):
                for artefact in recipe.pairs(step):
                    self._show_corpus(name + suffix(own, recipe.defaults), artefact)
        return self._show_teachers([recipes[0].model("reverse").path] if writes or config.sweep else [])

    def _show_first_teacher(self, first: Run) -> list[Path]:
        """A recipe's own teacher and corpora take the names of the shared ones."""
        for job in self._own.generated(first.model):
            if job.side and (name := "synthetic" + "-mono" * bool(job.mono)) not in self.view:
                self._show_corpus(name, job.path)
        return self._show_teachers(self._own.teachers(first.model))

    def _show_teachers(self, teachers: list[Path]) -> list[Path]:
        for job in map(self.jobs.__getitem__, teachers[:1]):
            one_way = job.stage == "imported" or (isinstance(job, Train) and job.directions == "reverse")
            self.view["models/reverse"] = job.path / ("model" if one_way else "reverse")
        return teachers

    def _show_run(self, recipe: Recipe, one: Run) -> None:
        self._show(f"models/{one.title}", one.model / "model")
        for name, artefact in one.evaluated.items():
            self._show(f"translations/{one.title}/{name}.txt", artefact / "translation.txt")
        for step, pairs in recipe.results.items():
            for artefact in pairs if isinstance(pairs, list) else ():
                shared = f"synthetic{'-mono' * bool(getattr(self.jobs[artefact], 'mono', None))}-for-{one.entry}"
                self._show_corpus(
                    f"synthetic-{step}-for-{one.title}" if step in recipe.system.steps else shared, artefact
                )

    def _sweep(self, measured: list[Path], teachers: list[Path]) -> Path:
        own, config, sample = self._own, self.config, self._own.defaults[0]
        by_beam = config.synthesis.method == "beam"
        used: Method = Beam.of(config.target, sample.samples, sample.samples) if by_beam else sample
        auto = own.auto_sweep(teachers, sample) if sample.hbar is None and not by_beam else []
        sweep = own.builder.add(Sweep, self._pair, Needs(), name=config.name, measured=measured, used=used, auto=auto)
        self.view |= {name: sweep / name for name in ("synthesis.tsv", "synthesis.html", "entropies.tsv")}
        return sweep

    def _report(self, measured: list[Path], recipes: list[Recipe], runs: list[Run], idle: bool) -> Path:
        def first_that_is(name: str) -> str | None:
            steps = built_in()[name].steps
            alike = (
                one
                for one, recipe in zip(runs, recipes, strict=True)
                if recipe.system.steps == steps and not recipe.system.changes
            )
            return next((one.entry for one in alike), None)

        reference = first_that_is("baseline") or next((one.entry for one in runs), None)
        untuned = [
            {
                test: scored(self._own.builder, path, self.config.metrics[0])
                for test, path in recipe.branch.evaluate(recipe.final()._replace(path=one.start)).items()
            }
            for recipe, one in zip(recipes, runs, strict=True)
            if one.entry == reference and one.start and self.jobs[one.start].rule != "train_reverse"
        ]
        # Sampling monolingual text that no system trains on is left to the target `synthesize`.
        used = {path for one in runs for path in one.made_from}
        synthetic = {
            name: path
            for name, path in self._synthetic.items()
            if path in used or not (idle or (runs and "-mono" in name))
        }
        report = self._own.builder.add(
            Report,
            self._pair,
            Needs(),
            name=self.config.name,
            settings=yaml.safe_dump(
                self.config.described, sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
            metrics=self.config.metrics,
            prepared=self._own.prepared,
            tests=self._own.corpora.tests,
            mono=self._of("monolingual"),
            adopted=self._of("adopted"),
            cleaning=self._cleaning,
            trainings=self._trainings(runs, [*measured, *synthetic.values()]),
            measured=measured,
            synthetic=synthetic,
            reference=reference,
            back_translation=first_that_is("bt"),
            equal_cost=first_that_is("baseline-equal-cost"),
            untuned=untuned,
            runs=runs,
        )
        self.view |= {name: report / name for name in ("scores.tsv", "report.html", "tables")}
        self.view |= {"models/best": report / "best", "test_sets.json": report / "test_sets.json"} if runs else {}
        return report

    def _trainings(self, runs: list[Run], others: list[Path]) -> dict[str, Path]:
        """A title for each training that is no system's last. Of two with one label, the later says whose it is."""
        titles: dict[str, Path] = {}
        for owner, artefact in [*(("the sweep", path) for path in others), *((one.title, one.model) for one in runs)]:
            for job in self.lineage(artefact):
                if isinstance(job, Train) and job.path not in {*titles.values(), *(one.model for one in runs)}:
                    titles[f"{job.label} of {owner}" if job.label in titles else job.label] = job.path
        return titles

    @property
    def _pair(self) -> str:
        return f"{self.config.source}-{self.config.target}"
