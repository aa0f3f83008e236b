"""From the steps of a system to their jobs."""

from pathlib import Path
from typing import Any, NoReturn

from semaug.errors import SemaugError
from semaug.jobs.base import Job, Needs
from semaug.jobs.filter import Filter
from semaug.jobs.generate import Generate
from semaug.jobs.train import Choose, Mixture, Train
from semaug.plan.branch import SIDES, Branch, Model
from semaug.plan.scores import scored
from semaug.settings.config import Config
from semaug.settings.decoding import HBAR, Beam, Method, Sample
from semaug.settings.section import unknown_key, validated
from semaug.settings.steps import REAL, ChooseStep, FilterStep, GenerateStep, Step, TrainStep, parse_step
from semaug.settings.systems import CLEANING, SHARED, System, built_in

READS = {"forward": {0}, "reverse": {1}, "both": {0, 1}}  # sides
GIVEN = "given"  # the name of data.synthetic in a step
REPLICA_STRIDE = 1_000_003  # between seeds


class Recipes:
    """The recipes of an experiment, which can name each other."""

    def __init__(self, config: Config, jobs: dict[Path, Job]) -> None:
        self.systems = built_in() | {system.name: system for system in config.systems}
        self.trail: list[str] = []  # the steps that are being planned, each for the one before
        self._config, self._jobs = config, jobs
        self._branches: dict[str, Branch] = {}
        self.own = Branch(config, jobs)  # the experiment's, which no system has changed

    def branch(self, system: System) -> Branch:
        if (key := repr((system.changes, system.defaults))) not in self._branches:
            self._branches[key] = Branch(self._config.of(system), self._jobs)
        return self._branches[key]

    def aligned(self, branch: Branch) -> Path | None:
        """The filter of `clean.misaligned`, which all seeds share, and all systems with the experiment's own corpus."""
        if not branch.config.clean.misaligned:
            return None
        if branch.prepared == self.own.prepared:
            branch = self.own
        joint = branch.config.subwords.vocabulary == "joint" and not branch.config.start
        return Recipe(self, branch, CLEANING, branch.defaults[0], 1).pairs("aligned" if joint else "aligned-by-two")[0]


class Recipe:
    """One system at one seed, where `defaults` is one of the combinations of its `hbar` and `samples`."""

    def __init__(
        self, recipes: Recipes, branch: Branch, system: System, defaults: Sample, seed: int, replica: int = 0
    ) -> None:
        self.branch, self.system, self.defaults, self.seed = branch, system, defaults, seed
        self.results: dict[str, Model | list[Path]] = {}  # of the steps so far: a model, or synthetic pairs
        self.defaulted: set[str] = set()  # the settings of `defaults` that a step has used
        self._recipes, self._config, self._replica = recipes, branch.config, replica
        self._teachers = 1 if replica else branch.config.synthesis.teachers  # replicas of each
        self._steps: dict[str, Any] = SHARED | system.steps

    def final(self) -> Model:
        """The system's model. All that the system sets must have had a part in it."""
        system = self.system
        model = self.model(system.last, reading=0)
        for name in system.steps.keys() - self.results.keys():
            self._fail(f"nothing uses the step '{name}'. The last step, '{system.last}', gives the system's model.")
        for key in {"hbar", "samples"} & system.changes.keys() - self.defaulted:
            self._fail(f"'{key}' would change nothing in '{system.name}', since no step of it takes that setting")
        if self._config.start and "start" not in self.results:
            self._fail("it does not go on from start.model. Give it start: null, or choose syn, scn or bt.")
        return model

    def model(self, name: str, reading: int | None = None) -> Model:
        if not isinstance(model := self._result(name), Model):
            self._fail(f"'{name}' gives pairs, and a model is needed")
        if reading is not None and reading not in model.reads:
            reads, writes = (self._config.source, self._config.target)[:: -1 if reading else 1]
            self._fail(
                f"'{name}' has the wrong direction: a model from {reads} to {writes} is needed. "
                f"Train it with directions: {'reverse' if reading else 'forward'}, or both."
            )
        return model

    def pairs(self, name: str) -> list[Path]:
        if isinstance(pairs := self._result(name), Model):
            self._fail(f"'{name}' gives a model, and pairs are needed")
        return pairs

    def trainings(self, model: Path) -> list[Train]:
        """Those behind a model, but for the judges of `clean.misaligned`."""
        aligned = self._recipes.aligned(self.branch)
        judges = self.branch.builder.jobs[aligned].parents if aligned else []
        return [job for job in self.branch.lineage(model) if isinstance(job, Train) and job.path not in judges]

    @property
    def _real(self) -> Path | None:
        """The filter that gives the real pairs, if any does."""
        return None if self.system is CLEANING else self._recipes.aligned(self.branch)

    def _is_real(self, pairs: Path | None) -> bool:
        return pairs is None or (isinstance(job := self.branch.builder.jobs[pairs], Filter) and job.real)

    def _result(self, name: str) -> Model | list[Path]:
        if name == GIVEN and name not in self._steps:
            return self.branch.adopted
        if name not in self._steps:
            return self._of_another_system(name)
        if name not in self.results:
            trail, title = self._recipes.trail, f"{self.system.name}/{name}"
            if title in trail:
                self._fail(f"the steps form a circle: {' needs '.join([*trail[trail.index(title) :], title])}")
            trail.append(title)
            self.results[name] = self._plan(name, parse_step(self._steps[name], f"config: systems: {title}"))
            trail.pop()
        return self.results[name]

    def _of_another_system(self, name: str) -> Model | list[Path]:
        """`other` is that system's model, and `other/step` one of its steps."""
        other, _, step = name.partition("/")
        if not (system := self._recipes.systems.get(other)) or (step and step not in SHARED | system.steps):
            self._fail(unknown_key(name, [*self._steps, *self._recipes.systems], "step"))
        branch = self._recipes.branch(system)
        defaults = self.defaults if self.defaults in branch.defaults else branch.defaults[0]
        return Recipe(self._recipes, branch, system, defaults, self.seed, self._replica)._result(step or system.last)

    def _plan(self, name: str, step: Step) -> Model | list[Path]:
        config, shared = self._config, name not in self.system.steps
        label = name if shared else self.system.name + f"/{name}" * (name != self.system.last)
        label += f" {self._replica + 1}" * bool(self._replica)
        label += f" (seed {self.seed})" * (len(config.seeds) > 1 and name != "reverse" and self.system is not CLEANING)
        if isinstance(step, GenerateStep):
            return self._generate(step, self.branch.adopted if shared and "target" in step.text else [])
        if isinstance(step, ChooseStep):
            return self._choose(step, label)
        if isinstance(step, FilterStep):
            return self._filter(step, label)
        if shared and getattr(config, name):
            return self.branch.imported(name)
        if shared and config.directions == "both" and not config.start:
            step = step.model_copy(update={"directions": "both"})
        recipe = self
        for number in range(1, config.synthesis.rounds) if self._learns_from_its_init(step) else ():
            both = step.model_copy(update={"directions": "both", "ending": 0})
            teacher = recipe._train(both, f"{label}, round {number}")
            recipe = Recipe(self._recipes, self.branch, self.system, self.defaults, self.seed, self._replica)
            recipe._teachers = 1
            recipe.results[str(step.init)] = teacher
        return recipe._train(step, label)

    def _learns_from_its_init(self, step: TrainStep) -> bool:
        """Whether its data was written by the model that it goes on from, so that there can be further rounds."""

        def taught(name: str) -> bool:
            one = parse_step(self._steps[name], f"config: systems: {name}") if name in self._steps else None
            return (
                taught(one.pairs)
                if isinstance(one, FilterStep)
                else isinstance(one, GenerateStep) and step.init in one.by
            )

        # The mixture comes first, since it refuses a circle of filters.
        return bool(step.init and self._mixture(step).pairs) and not step.objective.scn and any(map(taught, step.data))

    def _train(self, step: TrainStep, label: str) -> Model:
        branch, where = self.branch, f"config: systems: {self._recipes.trail[-1]}"
        prepared, reads = branch.corpora.prepared, READS[step.directions]
        init = self.model(step.init, min(reads) if len(reads) == 1 else None) if step.init else None
        model = step.model | ({} if step.dropout is None else {"dropout": step.dropout})
        keys = self._length(step) | step.training
        settings = dict(init.settings) if init else {"train": keys, "model": model}
        further = {"finetune": {"updates": self._config.finetune.updates} | keys} if init else {}
        config = self._config.changed(settings | further, where)
        training, shape = config.finetune if init else config.train, config.model.shape
        if len(reads) > 1 and config.subwords.vocabulary != "joint":
            self._fail("one model for both directions needs subwords: {vocabulary: joint}")
        if len(reads) > 1 and not init and "updates" not in keys:  # as many as two models would get
            doubled = {key: 2 * getattr(training, key) for key in {"updates", "validate_every"} - keys.keys()}
            training = training.model_copy(update=doubled)
        if init and init.prepared != prepared:
            self._fail(f"'{step.init}' has other subwords, so training cannot go on from it")
        if init and init.scn and not step.objective.scn:
            self._fail(f"'{step.init}' has an SCN, so training goes on from it only with scn: true")
        data = self._mixture(step)
        sources = [job for job in map(branch.unfiltered, data.pairs) if getattr(job, "side", 1)]
        if step.objective.scn and all(
            isinstance(job, Generate) and job.mono and job.method.samples == 1 and not job.stand_in for job in sources
        ):
            self._fail("the SCN needs a second source for some target, and its data has none")
        if step.objective.scn and step.directions != "forward":
            self._fail("the SCN trains only in the forward direction")

        seed = (self.seed if step.seed is None else step.seed) + REPLICA_STRIDE * (step.replica + 1001 * self._replica)
        parameters = init.parameters if init else branch.parameters(shape)
        path = branch.builder.add(
            Train,
            label,
            branch.estimates(parameters).training(training, step.objective.passes),
            prepared=prepared,
            init=init.path if init else shape,
            phase=init.phase if init else 0,
            directions=step.directions,
            data=data,
            ending=step.ending if data.pairs or len(reads) > 1 else 0,
            most_epochs=step.most_epochs,
            objective=step.objective,
            training=training,
            dropout=step.dropout if init else None,
            seed=seed,
        )
        phase, latent = (init.phase + 1, init.latent) if init else (1, bool(shape.latent))
        return Model(path, reads, prepared, parameters, phase, step.objective.scn, latent, settings)

    def _length(self, step: TrainStep) -> dict[str, int]:
        train = self._config.train
        if step.as_long_as:
            jobs = self.trainings(self.model(step.as_long_as).path)
            tokens = sum(job.training.updates * job.training.batch_tokens * job.objective.passes for job in jobs)
            return {"updates": max(1, round(tokens / train.batch_tokens / step.objective.passes))}
        return {"updates": max(1, round(step.length * train.updates))} if step.length else {}

    def _mixture(self, step: TrainStep) -> Mixture:
        """Pairs that the experiment lacks drop out, and the shares of the others grow."""
        shares: dict[Path | None, float] = {}  # None is all the real pairs
        for name, share in zip(step.data, step.shares or [1] * len(step.data), strict=True):
            found: list[Any] = [] if not share else [self._real] if name == REAL else self.pairs(name)
            for path in found:
                shares[path] = shares.get(path, 0) + share / len(found)
        if not (total := sum(shares.values())):
            self._fail("this experiment has none of its data")
        reals, pairs = (
            list(filter(self._is_real, shares)),
            [path for path in shares if path and not self._is_real(path)],
        )
        if len(reals) > 1:
            self._fail("its data has the real pairs twice. Name either them or one filter of them.")
        if not (reals or step.shares):
            self._fail(f"data without '{REAL}' needs shares, as in {{{step.data[0]}: 1}}")
        self._check_subwords(list(filter(None, shares)))
        jobs, real = list(map(self.branch.unfiltered, pairs)), reals[0] if reals else self._real
        if step.shares and pairs:
            parts = [shares[path] / total for path in pairs]
            return Mixture(pairs=pairs, shares=parts, real_share=shares.get(real, 0) / total, real=real, tag=step.tag)
        joining = all(
            isinstance(job, Generate) and not job.mono and READS[step.directions] == {1 - job.side} for job in jobs
        )
        return Mixture(pairs=pairs, real_share=1 if joining else self._config.mono.real_share, real=real, tag=step.tag)

    def _check_subwords(self, pairs: list[Path]) -> None:
        if any(self.branch.corpora.prepared not in self.branch.builder.jobs[path].parents for path in pairs):
            self._fail("its data was written in other subwords")

    def _filter(self, step: FilterStep, label: str) -> list[Path]:
        branch = self.branch
        corpora: list[Any] = [self._real] if step.pairs == REAL else self.pairs(step.pairs)
        self._check_subwords(list(filter(None, corpora)))
        models = list({model.path: model for model in map(self.model, step.by or [])}.values())
        judges = [[model.path for model in models if side in model.reads] for side in (0, 1)] if models else []
        if not all(judges):
            self._fail("'by' needs both directions: a model with directions: both, or one of each")
        if any(model.prepared != branch.prepared for model in models):
            self._fail("the models of 'by' must have this system's subwords")
        filtered = []
        for pairs in corpora:
            real = self._is_real(pairs)
            drop = sorted(step.drop or ["misaligned"] * bool(models) + ["copies", "repeats"] * (not real))
            if real and drop != ["misaligned"]:
                self._fail("real pairs are filtered only 'by' models. `clean` drops their duplicates and copies.")
            parameters = sum(model.parameters * len(model.reads) for model in models)
            fields = {"pairs": pairs, "real": real, "drop": drop, "judges": judges, "keep": step.keep}
            needs = branch.filtering(None if real else pairs, parameters)
            filtered.append(branch.builder.add(Filter, label, needs, prepared=branch.prepared, **fields))
        return filtered

    def _generate(self, step: GenerateStep, adopted: list[Path]) -> list[Path]:
        """Pairs that are `adopted` take the place of sources for the training targets."""
        text = next((text for text in step.text if self.branch.texts(text)), None)
        if not text and not step.optional:
            self._fail(f"it generates from {step.text[0]}, and there is no data.{step.text[0]}")
        if not text or (adopted and text == "target"):
            return adopted
        replicas = [
            Recipe(self._recipes, self.branch, self.system, self.defaults, self.seed, replica)
            for replica in range(1, self._teachers)
        ]
        models = [recipe.model(name, reading=SIDES[text]) for recipe in (self, *replicas) for name in step.by]
        teachers = list({model.path: model for model in models}.values())
        if len(teachers) > 1 and any(not one.prepared or one.prepared != teachers[0].prepared for one in teachers):
            self._fail("several teachers need the same subwords")
        method = self._method(step, self._config.target if SIDES[text] else self._config.source)
        most = method.samples if step.samples or isinstance(method, Beam) else max(self._config.samples)
        return [*adopted, self.branch.generate(teachers, text, method, most, step.stand_in)]

    def _method(self, step: GenerateStep, language: str) -> Method:
        given = step.model_dump(include=set(Sample.model_fields), exclude_unset=True)
        self.defaulted |= {"samples"} - given.keys()
        sample = validated(Sample, self.defaults.model_dump() | given, f"config: systems: {self._recipes.trail[-1]}")
        if step.method == "beam" or step.beam:
            return Beam.of(language, sample.samples, step.beam)
        self.defaulted |= {"hbar"} - given.keys()
        if not step.method and "hbar" not in given and self._config.synthesis.method == "beam":
            return Beam.of(language, sample.samples, sample.samples)
        if "hbar" not in given and not self._config.hbar:
            self._fail(f"{self.system.name} needs synthetic sources, but hbar is an empty list")
        if sample.hbar is None and language == self._config.source:  # the sweep judges only sources
            return sample.model_copy(update={"hbar": HBAR})
        return sample

    def _choose(self, step: ChooseStep, label: str) -> Model:
        models = [self.model(name, reading=0) for name in step.models]
        if any(model.prepared != self.branch.prepared or not model.settings for model in models):
            self._fail("the models to choose from must be trained here, with this system's subwords")
        metric = self._config.metrics[0]
        paths = {model.path: scored(self.branch.builder, self.branch.validate(model), metric) for model in models}
        fields = {"models": list(paths), "validated": list(paths.values()), "metric": metric}
        return models[0]._replace(
            path=self.branch.builder.add(Choose, label, Needs(), **fields),
            reads=set.intersection(*(model.reads for model in models)),
            phase=max(model.phase for model in models),
            scn=any(model.scn for model in models),
            latent=all(model.latent for model in models),
        )

    def _fail(self, problem: str) -> NoReturn:
        raise SemaugError(f"config: systems: {[self.system.name, *self._recipes.trail][-1]}: {problem}")
