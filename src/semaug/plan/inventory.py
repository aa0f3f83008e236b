"""Which artefacts of a plan are in the store, and which the shared cache can supply. File times play no part."""

from collections.abc import Callable
from pathlib import Path

from semaug.jobs.base import Job
from semaug.plan.plan import Plan
from semaug.store.records import Record, whole_record


class Inventory:
    """The artefacts of a plan that are done, shared and needed.

    Two trainings with one key may differ in their bits, so one counts only beside the very parents that made it.
    """

    def __init__(self, plan: Plan, forced: Callable[[Job], bool] = lambda _: False) -> None:
        self.forced = {
            path for path, job in plan.jobs.items() if forced(job) or any(forced(plan.jobs[s]) for s in job.shards)
        }
        self.done: dict[Path, Record] = {}  # with their records
        self.shared: dict[Path, Record] = {}
        self.needed: list[Path] = []  # to compute
        for path, job in plan.jobs.items():  # parents come first
            known = self.done | self.shared
            parents = {parent.name: known[parent].digest if parent in known else None for parent in job.parents}
            if path in self.forced:
                self.needed.append(path)
            elif (ours := whole_record(path)) and ours.parents == parents:
                self.done[path] = ours
            elif job.shared and (theirs := whole_record(job.shared)) and theirs.parents == parents:
                self.shared[path] = theirs
            else:
                self.needed.append(path)
        merged = {shard for path in self.done | self.shared for shard in plan.jobs[path].shards}
        self.needed = [path for path in self.needed if path not in merged]
        self.remade = {*self.needed, *self.shared}
