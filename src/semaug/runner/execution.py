"""One run of the workflow, from its plan to its last words."""

import atexit
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from semaug.errors import SemaugError
from semaug.inputs.datasets import AWAITED, Dataset
from semaug.jobs.generate import Adopt
from semaug.plan.inventory import Inventory
from semaug.plan.model_cards import cards
from semaug.plan.plan import Plan
from semaug.runner.hooks import Hooks
from semaug.runner.migration import migrated
from semaug.runner.status import left_to_do
from semaug.settings.config import Config
from semaug.store.paths import STORE
from semaug.store.records import whole_record
from semaug.store.spares import drop_spare, keep_spare
from semaug.store.view import Owner, View
from semaug.text.corpus import Corpus

# The rules that do each target's work. Forcing a target forces them.
TARGETS = {
    "download": ["download_file"],
    "prepare": ["tokenize_shard", "prepare_corpus", "prepare_mono", "list_dropped"],
    "reverse": ["train_reverse", "import_model"],
    "sweep": ["measure_samples"],
    "synthesize": ["sample_shard", "merge_shards", "adopt_pairs", "filter_pairs"],
    "train": ["train_start", "train_system", "choose_model"],
    "evaluate": [
        "validate_system",
        "score_system",
        "translate_validation",
        "score_translation",
        "score_comet",
        "measure_variants",
        "diagnose_latents",
    ],
    "report": ["write_sweep", "write_report"],
}
SHOWING = ("show_file", "show_folder")


class Execution:
    """A plan as Snakemake carries it out. It is made again once a user's rules have written `data.synthetic`."""

    def __init__(self, config: Config, files: list[str], hooks: Hooks) -> None:
        self.plan, self._hooks, self._started, self._waited = migrated(Plan(config)), hooks, False, False
        self._view, self._owner = View(self.plan.folder), Owner(config=files, corpora=self.plan.corpora)
        self._view.check(self._owner)

    @cached_property
    def inventory(self) -> Inventory:
        """What is stored and what is to do. It is first asked for while Snakemake builds its graph."""
        hooks = self._hooks
        rules = {rule for target, rules in TARGETS.items() for rule in rules if hooks.forces(rule, target)}
        inventory = Inventory(self.plan, lambda job: job.rule in rules or hooks.is_forced(job.path))
        hooks.force(path for path in inventory.remade if path.exists())
        if not self._waited:
            hooks.ignore_provenance(lambda rule, file: file.is_relative_to(STORE) or rule in map(hooks.name, SHOWING))
            hooks.around_the_run(self._start, self._finish)
            if hooks.dry_run:
                atexit.register(lambda: _say("", *self._ending(self.inventory)))
        return inventory

    @cached_property
    def awaited(self) -> list[str]:
        """The files of `data.synthetic` that some rule writes."""
        files, config = [], self.plan.config
        for dataset in (one for job in self.plan.jobs.values() if isinstance(job, Adopt) for one in job.corpora):
            path, others = dataset.corpus.path, dataset.corpus.targets if isinstance(dataset.corpus, Corpus) else ()
            sides = [f"{path}.{language}{end}" for language in (config.source, config.target) for end in ("", ".gz")]
            files += (found := list(filter(self._hooks.has_rule_for, [path, *others, *sides])))
            if dataset.digest == AWAITED and (self._waited or not found):
                try:
                    Dataset.scan(dataset.corpus)
                except SemaugError as error:
                    raise SystemExit(f"semaug: data.synthetic: {error}") from None
        return files

    def wanted(self, ask: Callable[[Plan], list[Path]]) -> list[Path]:
        """The artefacts that `ask` finds in the plan, after waiting for the awaited files if they follow from them."""
        lineages = (self.plan.lineage(path) for path in ask(self.plan))
        if (
            self.inventory
            and self.awaited
            and not self._waited
            and any(isinstance(job, Adopt) for jobs in lineages for job in jobs)
        ):
            self._hooks.wait_for("await_pairs")
            self.plan, self._waited = Plan(self.plan.config), True
            del self.inventory, self.awaited
            if self.awaited and self.inventory and self._started:
                self._start()
        return ask(self.plan)

    def showing(self, item: str) -> tuple[str, Path]:
        """The name in the view that `item` is or lies in, and where it is stored. An outdated copy is forced."""
        name = item if item in self.plan.view else item.rpartition("/")[0]
        self.wanted(lambda plan: [plan.view[name].parent])
        if not self._started and not self._view.shows(name, self.plan.view[name]):
            self._hooks.force([self.plan.folder / item])
        return name, self.plan.view[name]

    def _start(self) -> None:
        """Save what each job is to do, and protect what Snakemake may delete."""
        self._started = True
        for path, job in self.plan.jobs.items():
            job.save()
            if path in self.inventory.forced:
                drop_spare(path)
            elif path in self.inventory.remade and path.exists() and job.shareable:
                if whole_record(path):
                    keep_spare(path, path)
                else:
                    _say(f"semaug: files of {path} are missing or damaged, so it has to be made again.")
        self._refresh(self.inventory)

    def _finish(self, succeeded: bool) -> None:
        inventory = Inventory(self.plan)
        for path in inventory.done:
            drop_spare(path)
        self._refresh(inventory)
        ending = self._ending(inventory) if succeeded else [f"The run failed. Each job's log is in {STORE / 'logs'}/."]
        atexit.register(_say, "", *self._view.notes(), *ending)  # after Snakemake's own last lines

    def _refresh(self, inventory: Inventory) -> None:
        finished = {name: path for name, path in self.plan.view.items() if path.parent in inventory.done}
        self._view.refresh(self._owner, self.plan.config.flat, finished, self.plan.jobs)
        self._view.describe(cards(self.plan, inventory.done))

    def _ending(self, inventory: Inventory) -> list[str]:
        """The verdict and the report's path, as far as they exist."""
        folder, report = self.plan.folder, self.plan.view.get("report.html")
        if report and report.parent in inventory.done:
            return [report.with_name("verdict.txt").read_text(encoding="utf-8"), f"Report: {folder / report.name}"]
        later = f"The report will be {folder / report.name}" if report else f"Results: {folder}/"
        return [left_to_do(self.plan, inventory), later]


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
