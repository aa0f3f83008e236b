"""`test_sets.json`: the test sets of a run and who translated them, so that its folder can be compared anywhere."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from semaug.data.prepared import Prepared
from semaug.evaluation.held_out import HeldOut
from semaug.jobs.report import Report
from semaug.reporting.entries import Entry
from semaug.store.records import digest, record

FILE = "test_sets.json"


class Translation(BaseModel):
    """One seed's translation of a test set."""

    file: str  # within the results folder
    digest: str
    start: str | None  # the digest of the model that its last training went on from
    seen_share: float


class TestSet(BaseModel):
    """A test set as some systems were scored on it. The first is the one that the others are measured against."""

    name: str
    text: HeldOut
    systems: dict[str, list[Translation]]


class TestSets(BaseModel):
    sets: list[TestSet]

    @staticmethod
    def of(job: Report, entries: Sequence[Entry]) -> "TestSets":
        ordered = sorted(entries, key=lambda entry: entry.name != job.reference)
        return TestSets(sets=[one for name in job.tests for one in _forms(job, ordered, name)])


def _forms(job: Report, entries: Sequence[Entry], test: str) -> Iterator[TestSet]:
    """A system that writes other case or punctuation has other references, and so a test set of its own."""
    segments, found = list(job.tests[test].segments()), dict[str, TestSet]()
    held_out = cache(lambda prepared: HeldOut.of(segments, Prepared(Path(prepared)).codec(1)))
    for entry in entries:
        text = held_out(record(entry.first.evaluated[test]).settings["prepared"])
        found.setdefault(text.form, TestSet(name=test, text=text, systems={})).systems[entry.name] = [
            Translation(
                file=f"translations/{run.title}/{test}.txt",
                digest=digest(run.evaluated[test] / "translation.txt"),
                start=record(run.start).digest if run.start else None,
                seen_share=record(run.evaluated[test]).results["seen_share"],
            )
            for run in entry.runs
        ]
    yield from found.values()
