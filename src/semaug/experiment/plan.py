"""From a config to the artefacts that it needs, and the view that shows them."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from semaug.errors import SemaugError
from semaug.experiment import jobs
from semaug.experiment.builder import Builder
from semaug.experiment.config import Config, System
from semaug.experiment.preparation import Preparation
from semaug.experiment.settings import Needs, Objective, Sampling
from semaug.experiment.shapes import Shape
from semaug.experiment.store import RESULTS

PAIRS_TO_SAMPLE = 1_000_000
REVERSE_SEED = 1


class Plan:
    """`jobs` by artefact; the artefacts of each of the `targets`; and the `view`, from shown to stored paths."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.folder = RESULTS / config.name
        self.jobs: dict[Path, jobs.Job] = {}
        self.view: dict[str, Path] = {}
        self._pair = f"{config.source}-{config.target}"
        self._shape = Shape(**config.model.model_dump(exclude={"preset"}))
        self._builder = Builder(config, self.jobs)
        corpora = Preparation(self._builder)
        self._train, self._valid, self._tests = corpora.train, corpora.valid, corpora.tests
        self._estimates, self._prepared = corpora.estimates, corpora.prepared
        self._reverse = self._from_scratch(jobs.Reverse, f"{config.target}-{config.source}", REVERSE_SEED)
        self.view["models/reverse"] = self._reverse / "model"

        settings = list(product(config.hbar, config.samples))
        measured = [self._measure("controllable", hbar, samples) for hbar, samples in settings]
        measured += [self._measure("beam", math.inf, samples) for samples in config.samples]
        sweep = self._add(jobs.Sweep, self._pair, Needs(), name=config.name, measured=measured)
        synthetic = {setting: self._synthesize(*setting) for setting in settings}
        starts = {
            seed: self._from_scratch(jobs.Start, f"{self._pair}-seed{seed}", seed)
            for seed in (config.seeds if config.systems else [])
        }
        runs = [
            self._run(system, setting, seed, starts[seed], synthetic[setting] if setting else None)
            for system in config.systems
            for setting in ([None] if system.base == "baseline" else settings)
            for seed in config.seeds
        ]
        report = self._add(
            jobs.Report,
            self._pair,
            Needs(),
            name=config.name,
            settings=self._describe(),
            reverse=self._reverse,
            starts=list(starts.values()),
            measured=measured,
            synthetic=list(synthetic.values()),
            runs=runs,
        )
        self.view |= {name: sweep / name for name in ("synthesis.tsv", "synthesis.html")}
        self.view |= {name: report / name for name in ("scores.tsv", "report.html")}
        self.targets = {
            "prepare": [self._prepared],
            "reverse": [self._reverse],
            "sweep": [sweep],
            "synthesize": [sweep, *synthetic.values()],
            "train": [run.model for run in runs],
            "evaluate": [report],  # which holds scores.tsv
            "report": [sweep, report],
            "all": [sweep, report],
        }

    def _add(self, kind: type[jobs.Job], label: str, needs: Needs, **fields: Any) -> Path:
        if "prepared" in kind.model_fields:
            fields["prepared"] = self._prepared
        return self._builder.add(kind, label, needs, **fields)

    def _scatter(self, kind: type[jobs.Job], label: str, needs: Needs, count: int, **fields: Any) -> list[Path]:
        return [
            self._add(kind, f"{label}-{i + 1}of{count}", needs, index=i, count=count, **fields) for i in range(count)
        ]

    def _shards(self, pairs_each: int) -> int:
        return math.ceil(sum(dataset.size for dataset in self._train) / pairs_each)

    def _from_scratch(self, kind: type[jobs.Start], label: str, seed: int) -> Path:
        schedule = self.config.train
        return self._add(
            kind, label, self._estimates.training(schedule), shape=self._shape, schedule=schedule, seed=seed
        )

    def _sampling(self, hbar: float, samples: int) -> dict[str, Any]:
        sampling = Sampling(hbar=hbar, samples=samples, **self.config.synthesis.model_dump())
        return {"reverse": self._reverse, "sampling": sampling}

    def _measure(self, method: str, hbar: float, samples: int) -> Path:
        label = f"beam{samples}" if method == "beam" else f"hbar{hbar:g}-samples{samples}"
        needs = self._estimates.decoding(self._valid, samples)
        return self._add(jobs.Measure, label, needs, method=method, **self._sampling(hbar, samples))

    def _synthesize(self, hbar: float, samples: int) -> Path:
        label, fields = f"hbar{hbar:g}-samples{samples}", self._sampling(hbar, samples)
        count = self.config.shards.synthesize or self._shards(PAIRS_TO_SAMPLE)
        shards = self._scatter(
            jobs.Shard, label, self._estimates.decoding(self._train, samples / count), count, **fields
        )
        merged = self._add(jobs.Merge, label, self._estimates.copying(samples), shards=shards, **fields)
        self.view[f"synthetic{self._suffix(hbar, samples)}"] = merged / "corpus"
        return merged

    def _run(
        self,
        system: System,
        setting: tuple[float, int] | None,
        seed: int,
        start: Path,
        synthetic: Path | None,
    ) -> jobs.Run:
        hbar, samples = setting or (None, None)
        label = system.base + ("" if hbar is None else f"-hbar{hbar:g}-samples{samples}") + f"-seed{seed}"
        objective = Objective(**system.model_dump(exclude={"name"}))
        schedule = self.config.finetune
        needs = self._estimates.training(schedule, sources=2 if system.base == "scn" else 1)
        model = self._add(
            jobs.Finetune,
            label,
            needs,
            start=start,
            synthetic=synthetic,
            objective=objective,
            schedule=schedule,
            seed=seed,
        )
        evaluated = {
            name: self._add(
                jobs.Evaluate,
                label,
                self._estimates.decoding([test], self.config.decode.beam),
                model=model,
                test=test,
                search=self.config.decode,
            )
            for name, test in self._tests.items()
        }
        title = system.name + self._suffix(hbar, samples, seed)
        if f"models/{title}" in self.view:
            raise SemaugError(f"config: systems: two models would both be called '{title}'. Rename one.")
        self.view[f"models/{title}"] = model / "model"
        for name, artefact in evaluated.items():
            self.view[f"translations/{title}/{name}.txt"] = artefact / "translation.txt"
        return jobs.Run(
            system=system.name, title=title, hbar=hbar, samples=samples, seed=seed, model=model, evaluated=evaluated
        )

    def _suffix(self, hbar: float | None, samples: int | None, seed: int | None = None) -> str:
        """Names each setting that is not the first of its list."""
        config = self.config
        parts = [
            ("hbar", hbar, config.hbar[0]),
            ("samples", samples, config.samples[0]),
            ("seed", seed, config.seeds[0]),
        ]
        return "".join(f"-{key}{value:.12g}" for key, value, first in parts if value not in (None, first))

    def _describe(self) -> str:
        """The settings that decide the results, defaults included."""
        settings = self.config.model_dump(exclude={"data", "device", "engine", "shards", "shared_cache"})
        settings["systems"] = [system.model_dump(exclude_defaults=True) for system in self.config.systems]
        return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)
