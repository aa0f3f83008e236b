"""The parts of Snakemake that semaug needs and that no directive of a Snakefile reaches."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

PROVENANCE = {"params_changed": False, "input_changed": (), "code_changed": (), "software_stack_changed": ()}


class Hooks:
    """They work once all Snakefiles are read, so also beside a user's own handlers and from inside a module."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @property
    def forced_rules(self) -> list[str]:
        return [rule.name for rule in self._workflow.dag.forcerules]

    def is_forced(self, path: Path) -> bool:
        return str(path) in self._workflow.dag.forcefiles

    def force(self, paths: Iterable[Path]) -> None:
        self._workflow.dag.forcefiles.update(map(str, paths))

    def ignore_provenance(self, under: Path) -> None:
        """Turn off Snakemake's own reasons to rerun a job whose output is in this folder. Other rules keep them.

        An artefact has its settings in its path, arrives by rename, and has a record that says whether it is whole.
        """
        persistence = self._workflow.persistence
        incomplete = persistence.incomplete

        def ours(job: Any) -> bool:
            return any(Path(file).is_relative_to(under) for file in job.output)

        def changed(ask: Callable[..., Any], unchanged: object, job: Any, **options: Any) -> Any:
            return unchanged if ours(job) else ask(job, **options)

        async def incomplete_outputs(job: Any) -> Any:
            return [] if ours(job) else await incomplete(job)

        persistence.incomplete = incomplete_outputs
        for name, unchanged in PROVENANCE.items():
            setattr(persistence, name, partial(changed, getattr(persistence, name), unchanged))

    def around_the_run(self, start: Callable[[], None], finish: Callable[[bool], None]) -> None:
        """Call these before the handlers onstart, onsuccess and onerror. `finish` is told whether all went well."""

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
