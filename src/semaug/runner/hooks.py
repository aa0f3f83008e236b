"""The parts of Snakemake that semaug needs and that no directive of a Snakefile reaches."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

PROVENANCE = {"params_changed": False, "input_changed": (), "code_changed": (), "software_stack_changed": ()}


class Hooks:
    """Snakemake's own state. Rules go by the names that semaug gives them, whatever a module makes of those."""

    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self._workflow, self._checkpoints = workflow, checkpoints
        self.name: Callable[[str], str] = workflow.modifier.modify_rulename

    @property
    def dry_run(self) -> bool:
        return bool(self._workflow.dryrun)

    def gpus(self, rule: str) -> int:
        gpus = self._workflow.get_rule(self.name(rule)).resources["gpu"]
        return 1 if gpus.is_evaluable() else int(gpus.value)

    def has_rule_for(self, file: str) -> bool:
        return any(rule.is_producer(file) for rule in self._workflow.rules)

    def wait_for(self, checkpoint: str) -> None:
        """Until it has run, this raises what makes Snakemake ask again afterwards."""
        getattr(self._checkpoints, self.name(checkpoint)).get()

    def forces(self, *rules: str) -> bool:
        return any(rule.name in map(self.name, rules) for rule in self._workflow.dag.forcerules)

    def is_forced(self, path: Path) -> bool:
        return str(path) in self._workflow.dag.forcefiles

    def force(self, paths: Iterable[Path]) -> None:
        self._workflow.dag.forcefiles.update(map(str, paths))

    def ignore_provenance(self, exempt: Callable[[str, Path], bool]) -> None:
        """Turn off Snakemake's own reasons to rerun a job with an `exempt` rule and output. Other jobs keep them.

        An artefact has its settings in its path, arrives by rename, and has a record that says whether it is whole.
        """
        persistence = self._workflow.persistence
        incomplete = persistence.incomplete

        def ours(job: Any) -> bool:
            return any(exempt(job.rule.name, Path(file)) for file in job.output)

        def changed(ask: Callable[..., Any], unchanged: object, job: Any, **options: Any) -> Any:
            return unchanged if ours(job) else ask(job, **options)

        async def incomplete_outputs(job: Any) -> Any:
            return [] if ours(job) else await incomplete(job)

        persistence.incomplete = incomplete_outputs
        for name, unchanged in PROVENANCE.items():
            setattr(persistence, name, partial(changed, getattr(persistence, name), unchanged))

    def around_the_run(self, start: Callable[[], None], finish: Callable[[bool], None]) -> None:
        """Call these before onstart, onsuccess and onerror, which a user may set and a module cannot."""

        def both(ours: Callable[[], None], theirs: Callable[[str], None], log: str) -> None:
            ours()
            theirs(log)

        handlers: dict[str, Callable[[], None]] = {
            "_onstart": start,
            "_onsuccess": partial(finish, True),
            "_onerror": partial(finish, False),
        }
        for name, handler in handlers.items():
            setattr(self._workflow, name, partial(both, handler, getattr(self._workflow, name)))
