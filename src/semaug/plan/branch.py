"""The artefacts that follow from one config: the experiment's own, or that config as a system changes it."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from semaug.errors import SemaugError
from semaug.inputs.datasets import Dataset
from semaug.inputs.origins import Origin
from semaug.jobs.base import Job
from semaug.jobs.generate import Measure, Merge, Shard
from semaug.jobs.importing import Import
from semaug.jobs.prepare import Monolingual
from semaug.jobs.train import Reverse, Start
from semaug.plan.builder import Builder
from semaug.plan.needs import Estimates, importing
from semaug.plan.preparation import Preparation, monolingual
from semaug.settings.config import Config
from semaug.settings.decoding import Sampling, Search
from semaug.settings.pretrained import Pretrained
from semaug.settings.shapes import Shape

LINES_TO_SAMPLE = 1_000_000  # in one shard
REVERSE_SEED = 1
AUTO_SWEEP = (0, 1, 1.5, 2, 2.5, 3, 3.5, 4.5, 7)


class Setting(NamedTuple):
    """How synthetic sources are written: by sampling, where a `hbar` of None is auto, or by a `beam`."""

    samples: int
    hbar: float | None = math.inf
    beam: bool = False

    @property
    def label(self) -> str:
        hbar = "auto" if self.hbar is None else f"{self.hbar:g}"
        return f"beam{self.samples}" if self.beam else f"hbar{hbar}-samples{self.samples}"


class Branch:
    """Each method adds the jobs that its artefact needs. Branches that agree on a stage share it, through its key."""

    def __init__(self, config: Config, jobs: dict[Path, Job]) -> None:
        self.config, self.builder = config, Builder(config, jobs)
        self._shape = config.model.shape

    @cached_property
    def corpora(self) -> Preparation:
        return Preparation(self.builder, self._pretrained_start)

    @property
    def prepared(self) -> Path | None:
        return self.corpora.prepared if self.config.data.train else None

    @cached_property
    def mono(self) -> Path | None:
        if not self.texts:
            return None
        return self.builder.add(
            Monolingual,
            self.config.target,
            self.estimates(None, mono=True).text(1),
            texts=self.texts,
            held_out=[*self.corpora.valid, *self.corpora.held_out] if self.prepared else [],
            prepared=self.prepared,
            max_length=self.config.mono.max_length,
            max_dropped=self.config.clean.max_dropped,
        )

    @cached_property
    def reverse(self) -> Path:
        config = self.config
        if config.reverse:
            return self._import("reverse", config.reverse, config.target, config.source)
        kind = Start if config.directions == "both" and not config.start else Reverse
        return self._from_scratch(kind, self._shape.plain(), REVERSE_SEED)

    def start(self, seed: int) -> Path:
        return self._pretrained_start or self._from_scratch(Start, self._shape, seed)

    @property
    def settings(self) -> list[Setting]:
        config = self.config
        if config.synthesis.method == "beam":
            return [Setting(samples, beam=True) for samples in config.samples]
        return [Setting(samples, hbar) for hbar in config.hbar for samples in config.samples]

    def sweep(self) -> list[Path]:
        """Each configured way to sample, measured on validation data, and beam search beside them."""
        config = self.config
        settings = [Setting(n, hbar) for hbar in config.hbar if hbar is not None for n in config.samples]
        settings += [Setting(config.samples[0], hbar) for hbar in config.sweep]
        measured = list(map(self.measure, settings))
        measured += self._auto_sweep() if None in config.hbar else []
        measured += [self.measure(Setting(samples, beam=True)) for samples in config.samples if measured]
        return list(dict.fromkeys(measured))

    def measure(self, setting: Setting) -> Path:
        reverse = self.reverse
        return self.builder.add(
            Measure,
            setting.label,
            self.estimates(self.config.reverse).decoding(self.corpora.valid, setting.samples),
            prepared=self.prepared,
            reverse=reverse,
            sampling=self._sampling(setting),
            method="beam" if setting.beam else "controllable",
        )

    def synthetic(self, setting: Setting, mono: bool = False) -> Path:
        """Sources for the training targets or for `mono`, where one more is written to stand in for the real one.

        Smaller N take the first samples of the largest, so a sweep over N samples only once.
        """
        rank = self.config.mono.rank if mono and self.prepared else None
        most = setting.samples if setting.beam else max(self.config.samples)
        drawn = setting._replace(samples=most + bool(rank))
        return self._merge(setting, drawn, mono, drawn.samples if setting.beam else None, rank=rank)

    def back_translated(self) -> Path:
        """One source by beam search for each monolingual line or, without those, for each training target."""
        beam = int(Search.defaults(self.config.target)["beam"])
        return self._merge(Setting(1, beam=True), Setting(1, beam=True), bool(self.mono), beam)

    def _merge(self, setting: Setting, drawn: Setting, mono: bool, beam: int | None, **more: Any) -> Path:
        fields: dict[str, Any] = {
            "prepared": self.prepared,
            "reverse": self.reverse,
            "mono": self.mono if mono else None,
            "beam": beam,
            "sweep": self._auto_sweep() if setting.hbar is None else None,
        }
        targets, prefix = (self.texts, "mono-") if mono else (self.corpora.train, "")
        count = self.config.shards.count("synthesize", sum(dataset.size for dataset in targets), LINES_TO_SAMPLE)
        estimates = self.estimates(self.config.reverse, mono)
        needs = estimates.decoding(targets, (beam or drawn.samples) * (1 + mono) / count)
        shards = self.builder.scatter(
            Shard, prefix + drawn.label, needs, count, sampling=self._sampling(drawn), **fields
        )
        fields |= more | {"sampling": self._sampling(setting), "shards": shards}
        return self.builder.add(Merge, prefix + setting.label, estimates.copying(drawn.samples), **fields)

    def _sampling(self, setting: Setting) -> Sampling:
        """With auto, ħ is infinite unless the sweep has a better one."""
        hbar, synthesis = math.inf if setting.hbar is None else setting.hbar, self.config.synthesis
        return Sampling(hbar=hbar, samples=setting.samples, seed=synthesis.seed, block=synthesis.block)

    def _auto_sweep(self) -> list[Path]:
        samples = Sampling().samples
        return [self.measure(s) for s in (*(Setting(samples, h) for h in AUTO_SWEEP), Setting(samples, beam=True))]

    def _from_scratch(self, kind: type[Start], shape: Shape, seed: int) -> Path:
        config, schedule = self.config, self.config.train
        both = kind is Start and config.directions == "both"
        if both:  # each direction gets the updates that a model of its own would
            schedule = schedule.model_copy(
                update={"updates": 2 * schedule.updates, "validate_every": 2 * schedule.validate_every}
            )
        forward = f"{config.source}-{config.target}{'-both' * both}-seed{seed}"
        label = f"{config.target}-{config.source}" if kind is Reverse else forward
        needs = self.corpora.estimates.training(schedule)
        fields = {"prepared": self.prepared, "shape": shape, "schedule": schedule, "seed": seed, "both": both}
        return self.builder.add(kind, label, needs, **fields)

    @cached_property
    def _pretrained_start(self) -> Path | None:
        config = self.config
        return self._import("start", config.start, config.source, config.target) if config.start else None

    def _import(self, key: str, given: Pretrained, source: str, target: str) -> Path:
        try:
            origin = Origin.resolve(given).checked(source, target, key == "start", self.config.data.conventions)
        except SemaugError as error:
            raise SemaugError(f"config: {key}: {error}") from None
        needs = importing(origin.parameters)
        return self.builder.add(
            Import,
            f"{origin.label}-{source}-{target}",
            needs,
            origin=origin,
            source=source,
            target=target,
            to_train=key == "start",
        )

    @cached_property
    def texts(self) -> list[Dataset]:
        return monolingual(self.builder)

    def estimates(self, pretrained: Pretrained | None, mono: bool = False) -> Estimates:
        """For a network of the config's shape, unless it is a `pretrained` one."""
        parameters = Origin.resolve(pretrained).parameters if pretrained else None
        return Estimates(self.config, self.texts if mono else self.corpora.train, parameters)
