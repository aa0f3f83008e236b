"""From a config to the artefacts that it needs, and the view that shows them."""

from pathlib import Path

import yaml

from semaug.errors import SemaugError
from semaug.jobs.base import Job, Needs
from semaug.jobs.report import Report, Run, Sweep
from semaug.jobs.train import Start
from semaug.plan.branch import Branch
from semaug.plan.runs import evaluations, runs, suffix
from semaug.plan.variants import variation
from semaug.settings.config import Config
from semaug.store.paths import RESULTS


class Plan:
    """`jobs` by artefact; the artefacts of each of the `targets`; and the `view`, from shown to stored paths."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.folder = RESULTS / config.name
        self.jobs: dict[Path, Job] = {}
        self.view: dict[str, Path] = {}
        self._own = own = Branch(config, self.jobs)
        self._synthetic: dict[str, Path] = {}  # by their names in the view

        measured = own.sweep() if own.prepared else []
        for setting in own.settings:
            if own.prepared:
                self._show_corpus(f"synthetic{suffix(own, setting)}", own.synthetic(setting))
            if own.mono:
                name = "synthetic-mono" if own.prepared else "synthetic"
                self._show_corpus(name + suffix(own, setting), own.synthetic(setting, mono=True))
        branches = [(Branch(config.of(system), self.jobs), system) for system in config.systems]
        branch_runs = [(branch, run) for branch, system in branches for run in runs(branch, system)]
        trained, self._variation = [run for _, run in branch_runs], variation(branch_runs)
        for run in trained:
            self._show_run(run)
        reverse = [own.reverse] if own.settings or measured else []
        for artefact in reverse:
            self.view["models/reverse"] = artefact / ("reverse" if artefact.parent.name == Start.stage else "model")

        sweep = [self._sweep(measured)] if measured else []
        report = [self._report(measured, reverse, branch_runs)] if own.prepared else list(self._synthetic.values())
        self.targets = {
            "download": self._of("downloaded"),
            "prepare": self._of("prepared", "monolingual"),
            "reverse": reverse,
            "sweep": sweep,
            "synthesize": [*sweep, *self._synthetic.values()],
            "train": [run.model for run in trained],
            "evaluate": report,  # which holds scores.tsv
            "report": [*sweep, *report],
            "all": [*sweep, *report],
        }

    @property
    def corpora(self) -> list[str]:
        """The digests of the text that the experiment learns from."""
        own = self._own
        return [dataset.digest for dataset in (own.corpora.train if own.prepared else own.texts)]

    def _of(self, *stages: str) -> list[Path]:
        return [path for path, job in self.jobs.items() if job.stage in stages]

    def _show(self, name: str, stored: Path) -> None:
        if self.view.setdefault(name, stored) != stored:
            raise SemaugError(f"config: systems: two results would both be called '{name}'. Rename a system.")

    def _show_corpus(self, name: str, artefact: Path) -> None:
        if artefact not in self._synthetic.values():
            self._synthetic[name] = artefact
            self._show(name, artefact / "corpus")

    def _show_run(self, run: Run) -> None:
        self._show(f"models/{run.title}", run.model / "model")
        for name, artefact in run.evaluated.items():
            self._show(f"translations/{run.title}/{name}.txt", artefact / "translation.txt")
        corpora = [path for path in run.made_from if path.parent.name == "synthetic"]
        for artefact in corpora:
            mono = artefact.name.startswith("mono-")
            self._show_corpus(f"synthetic{'-mono' * mono}-for-{run.row}", artefact)

    def _sweep(self, measured: list[Path]) -> Path:
        config = self.config
        sweep = self._own.builder.add(Sweep, self._pair, Needs(), name=config.name, measured=measured)
        self.view |= {name: sweep / name for name in ("synthesis.tsv", "synthesis.html", "entropies.tsv")}
        return sweep

    def _report(self, measured: list[Path], reverse: list[Path], branch_runs: list[tuple[Branch, Run]]) -> Path:
        trained = [run for _, run in branch_runs]
        plain = [run for run in trained if run.changes == "base: baseline"]
        reference = (plain or trained)[0].row if trained else None
        untuned = [
            evaluations(branch, f"start-seed{run.seed}", run.start)
            for branch, run in branch_runs
            if run.row == reference
        ]
        # Sampling monolingual text that no system trains on is left to the target `synthesize`.
        used = {path for run in trained for path in run.made_from}
        synthetic = {
            name: path for name, path in self._synthetic.items() if path in used or not (trained and "-mono" in name)
        }
        report = self._own.builder.add(
            Report,
            self._pair,
            Needs(),
            name=self.config.name,
            settings=self._describe(),
            metrics=self.config.metrics,
            prepared=self._own.prepared,
            mono=self._of("monolingual"),
            scratch=self._scratch(reverse, trained),
            measured=measured,
            synthetic=synthetic,
            reference=reference,
            untuned=untuned,
            runs=trained,
            variation=self._variation,
        )
        self.view |= {name: report / name for name in ("scores.tsv", "report.html", "tables")}
        return report

    def _scratch(self, reverse: list[Path], trained: list[Run]) -> dict[str, Path]:
        """A title for each model that is trained from scratch, after the first system that needs it."""
        titles = {path: "reverse" for path in reverse if path.parent.name == "reverse"}
        for run in trained:
            titles.setdefault(run.start, f"start of {run.title}")
        for run in trained:
            for path in run.made_from:
                titles.setdefault(path, f"reverse of {run.row}")
        titles = dict.fromkeys(reverse, "reverse") | titles
        return {title: path for path, title in titles.items() if isinstance(self.jobs[path], Start)}

    @property
    def _pair(self) -> str:
        return f"{self.config.source}-{self.config.target}"

    def _describe(self) -> str:
        """The settings that decide the results, defaults included."""
        config = self.config
        settings = config.model_dump(exclude={"data", "device", "engine", "shards", "shared_cache", "reverse", "start"})
        settings["data"] = config.data.model_dump(include={"tokenized", "lowercase", "normalize_punctuation"})
        settings["data"]["weights"] = list(config.data.weights)
        settings["hbar"] = ["auto" if hbar is None else hbar for hbar in config.hbar]
        settings["systems"] = [system.model_dump(exclude_defaults=True) for system in config.systems]
        settings |= {
            key: given.model_dump(exclude_none=True) for key in ("reverse", "start") if (given := getattr(config, key))
        }
        return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)
