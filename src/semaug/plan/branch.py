"""The jobs that follow from one config: the experiment's own, or that config as a system changes it."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from semaug.errors import SemaugError
from semaug.inputs.datasets import AWAITED, GUESS, Dataset
from semaug.jobs.base import Job, Needs
from semaug.jobs.evaluate import Evaluate, Validate
from semaug.jobs.filter import Filter
from semaug.jobs.generate import Adopt, Generate, Measure, Shard
from semaug.jobs.prepare import Monolingual
from semaug.plan.builder import Builder
from semaug.plan.importing import imported
from semaug.plan.needs import Estimates
from semaug.plan.preparation import Preparation, monolingual
from semaug.settings.config import Config
from semaug.settings.corpora import Location
from semaug.settings.decoding import Beam, Method, Sample
from semaug.settings.shapes import Shape
from semaug.settings.steps import Text
from semaug.text.noise import OF_A_LINE

LINES_TO_SAMPLE = 1_000_000  # in one shard
SIDES = {"source": 0, "source_mono": 0, "target": 1, "mono": 1}  # of the text that is read
FORCED_PASSES = 3  # over a pair that is filtered, and its decoys
AUTO_SWEEP = (0, 1, 1.5, 2, 2.5, 3, 3.5, 4.5, 7)


class Model(NamedTuple):
    """What the plan knows of a model before it exists."""

    path: Path
    reads: set[int]  # sides
    prepared: Path | None  # whose subwords it has
    parameters: int  # an estimate
    phase: int = 1  # trainings behind it
    scn: bool = False
    latent: bool = False
    settings: Mapping[str, Any] = {}  # of the step that began it, which later steps inherit


class Branch:
    """Each method adds the jobs that its artefact needs. Branches that agree on a stage share it, through its key."""

    def __init__(self, config: Config, jobs: dict[Path, Job]) -> None:
        self.config, self.builder = config, Builder(config, jobs)

    @cached_property
    def corpora(self) -> Preparation:
        return Preparation(self.builder, imported(self.builder, "start")[0] if self.config.start else None)

    @property
    def prepared(self) -> Path | None:
        return self.corpora.prepared if self.config.data.train else None

    def texts(self, text: Text) -> list[Dataset]:
        return monolingual(self.builder, text) if "mono" in text else self.corpora.train

    def mono(self, text: Text = "mono") -> Path | None:
        if "mono" not in text or not (texts := self.texts(text)):
            return None
        code = (self.config.source, self.config.target)[SIDES[text]]
        noise = tuple(cause for cause in OF_A_LINE if cause in self.config.clean.causes)
        return self.builder.add(
            Monolingual,
            code,
            Estimates(texts).text(1),
            texts=texts,
            side=SIDES[text],
            held_out=[*self.corpora.valid, *self.corpora.held_out] if self.prepared else [],
            prepared=self.prepared,
            max_length=self.config.mono.max_length,
            max_dropped=self.config.clean.max_dropped,
            noise=noise,
            language=code if noise else "",
        )

    @cached_property
    def adopted(self) -> list[Path]:
        """The pairs of `data.synthetic`, if there are any."""
        if not self.config.data.synthetic:
            return []
        corpora = list(map(self._scan_synthetic, self.config.data.synthetic))
        fields = {"prepared": self.prepared, "held_out": [*self.corpora.valid, *self.corpora.held_out]}
        needs = Estimates(corpora).text(1)
        return [self.builder.add(Adopt, "synthetic", needs, corpora=corpora, clean=self.config.clean.rules, **fields)]

    @cached_property
    def defaults(self) -> list[Sample]:
        """Each combination of the config's `hbar` and `samples`."""
        config = self.config
        thresholds = (config.hbar or [math.inf])[: 1 if config.synthesis.method == "beam" else None]
        return [
            Sample(hbar=h, samples=n, seed=config.synthesis.seed, min_p=config.synthesis.min_p)
            for h in thresholds
            for n in config.samples
        ]

    def imported(self, key: str) -> Model:
        """The config's `start` or `reverse`."""
        path, parameters = imported(self.builder, key)
        return Model(path, {0}, self.prepared, parameters) if key == "start" else Model(path, {1}, None, parameters)

    def generate(self, teachers: list[Model], text: Text, method: Method, most: int, stand_in: bool) -> Path:
        """The shards have the `most` samples that any step may take, so a sweep over N samples only once."""
        config, targets = self.config, self.texts(text)
        rank = config.mono.rank if stand_in and self.prepared else None
        drawn = method.model_copy(update={"samples": most + bool(rank)})
        if isinstance(drawn, Beam):
            drawn = drawn.model_copy(update={"beam": max(drawn.beam, drawn.samples)})
        paths = [teacher.path for teacher in teachers]
        fields: dict[str, Any] = {
            "prepared": self.prepared,
            "teachers": paths,
            "mono": self.mono(text),
            "side": SIDES[text],
            "sweep": self.auto_sweep(paths, method) if isinstance(method, Sample) and method.hbar is None else [],
            "block": config.synthesis.block,
            # A model that was trained on these very pairs reads them as it did then.
            "as_is": config.as_is or ("mono" not in text and all(one.prepared for one in teachers)),
        }
        count = config.shards.count("synthesize", sum(dataset.size for dataset in targets), LINES_TO_SAMPLE)
        estimates = Estimates(targets, sum(teacher.parameters for teacher in teachers))
        hypotheses = (drawn.beam if isinstance(drawn, Beam) else drawn.samples) * (1 + ("mono" in text))
        label = f"{text} by {method.label}"
        shards = self.builder.scatter(
            Shard, label, estimates.decoding(targets, hypotheses / count), count, method=drawn, **fields
        )
        needs = estimates.copying(drawn.samples)
        return self.builder.add(Generate, label, needs, method=method, stand_in=rank, shards=shards, **fields)

    def sweep(self, teachers: list[Path]) -> list[Path]:
        """Each configured way to sample, without `min_p` and with each that is in use, and beam search beside them."""
        config, measured = self.config, []
        used = {job.method.min_p or 0 for job in self.builder.jobs.values() if isinstance(job, Generate)}
        for min_p in sorted({0, config.synthesis.min_p, *used}):
            first = self.defaults[0].model_copy(update={"min_p": float(min_p)})
            methods = [first.model_copy(update={"hbar": h, "samples": n}) for h in config.hbar for n in config.samples]
            methods += [first.model_copy(update={"hbar": hbar}) for hbar in config.sweep]
            measured += [self.measure(teachers, method) for method in methods if method.hbar is not None]
            measured += self.auto_sweep(teachers, first) if None in config.hbar else []
        measured += [self.measure(teachers, self._beam(samples)) for samples in config.samples if measured]
        return list(dict.fromkeys(measured))

    def auto_sweep(self, teachers: list[Path], method: Sample) -> list[Path]:
        samples = Sample().samples
        methods = [method.model_copy(update={"hbar": float(hbar), "samples": samples}) for hbar in AUTO_SWEEP]
        return [*(self.measure(teachers, one) for one in methods), self.measure(teachers, self._beam(samples))]

    def measure(self, teachers: list[Path], method: Method) -> Path:
        parameters = imported(self.builder, "reverse")[1] if self.config.reverse else self.parameters(self.config.model)
        needs = self.estimates(parameters * len(teachers)).decoding(self.corpora.valid, method.samples)
        return self.builder.add(Measure, method.label, needs, prepared=self.prepared, teachers=teachers, method=method)

    def validate(self, model: Model) -> Path:
        """An SCN's latent is tried on paraphrases by the teacher of its sources."""
        search, teachers = self.config.decode, self.teachers(model.path) if model.scn else []
        return self.builder.add(
            Validate,
            self.builder.jobs[model.path].label,
            self.estimates(model.parameters).decoding(self.corpora.valid, 3 * search.beam),
            valid=self.corpora.valid,
            paraphrases=self.measure(teachers, self._beam(Sample().samples)) if teachers else None,
            prepared=self.prepared,
            model=model.path,
            search=search,
            as_is=self.config.as_is,
        )

    def evaluate(self, model: Model) -> dict[str, Path]:
        jobs, search = self.builder.jobs, self.config.decode
        others = [job.path for job in self.lineage(model.path) if isinstance(job, Monolingual | Adopt)]
        fields = {"prepared": self.prepared, "others": others, "search": search, "as_is": self.config.as_is}
        return {
            name: self.builder.add(
                Evaluate,
                jobs[model.path].label,
                self.estimates(model.parameters).decoding([test], search.beam),
                model=model.path,
                test=test,
                **fields,
            )
            for name, test in self.corpora.tests.items()
        }

    def lineage(self, artefact: Path) -> list[Job]:
        """The jobs that an artefact comes from, parents first, and its own."""
        found: dict[Path, Job] = {}

        def visit(job: Job) -> None:
            for parent in job.parents:
                if parent not in found:
                    visit(self.builder.jobs[parent])
            found[job.path] = job

        visit(self.builder.jobs[artefact])
        return list(found.values())

    def unfiltered(self, pairs: Path) -> Job:
        """The job that wrote some synthetic pairs."""
        job = self.builder.jobs[pairs]
        return self.unfiltered(job.pairs) if isinstance(job, Filter) and job.pairs else job

    def filtering(self, synthetic: Path | None, parameters: int) -> Needs:
        """The needs of a filter of these pairs, or of the real ones."""
        job, texts, samples = synthetic and self.unfiltered(synthetic), self.corpora.train, 1
        if isinstance(job, Adopt):
            texts = job.corpora
        elif isinstance(job, Generate):
            texts = self.texts("mono" if job.side else "source_mono") if job.mono else texts
            samples = job.method.samples * (1 + bool(job.mono))
        return Estimates(texts, max(1, parameters)).decoding(texts, FORCED_PASSES * samples)

    def has_synthetic(self, model: Path) -> bool:
        return any(isinstance(job, Generate | Adopt) for job in self.lineage(model))

    def teachers(self, model: Path) -> list[Path]:
        """Those of the last sources that were written for a model."""
        return next((job.teachers for job in self.generated(model) if job.side), [])

    def generated(self, model: Path) -> Iterator[Generate]:
        """The synthetic corpora behind a model, the last first."""
        return (job for job in reversed(self.lineage(model)) if isinstance(job, Generate))

    def parameters(self, shape: Shape) -> int:
        return shape.parameters + self.config.subwords.merges * shape.width

    def estimates(self, parameters: int) -> Estimates:
        return Estimates(self.corpora.train, parameters)

    def _scan_synthetic(self, place: Location) -> Dataset:
        """A corpus that cannot be read may yet be written by a rule of the user's. The run is then planned again."""
        try:
            return self.corpora.scan("synthetic", place)
        except SemaugError:
            if "://" in (corpus := place.corpus(self.config.source, self.config.target)).path:
                raise
            return Dataset(corpus=corpus, digest=AWAITED, **GUESS)

    def _beam(self, samples: int) -> Beam:
        return Beam.of(self.config.target, samples, samples)
