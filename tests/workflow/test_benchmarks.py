"""The benchmarks' table and turns, which are imported by path since the package is not installed."""

import json
import re
import sys
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

ROOT = Path(__file__).parents[2]
table = run_path(str(ROOT / "benchmarks" / "table.py"))
Result, Target, markdown = table["Result"], table["Target"], table["markdown"]


def test_no_peer_is_pinned_in_constraints_too() -> None:
    """pip refuses to install a package that the two files pin differently."""

    def pinned(*paths: Path) -> set[str]:
        names = [name for path in paths for name in re.findall(r"^([\w.-]+)==", path.read_text(), re.MULTILINE)]
        return {name.lower().replace("_", "-") for name in names}

    peers = pinned(*ROOT.glob("benchmarks/peers*.txt"))
    assert "eole" in peers
    assert not peers & pinned(ROOT / "constraints.txt")


def test_a_target_bounds_the_ratio_where_there_is_a_peer() -> None:
    assert Result("train", 300, other=200, target=Target(least=1.5)).verdict == "met"
    assert Result("train", 300, other=201, target=Target(least=1.5)).verdict == "missed"


def test_a_target_bounds_the_value_where_there_is_no_peer() -> None:
    assert Result("help", 0.2, target=Target(most=0.3)).verdict == "met"
    assert Result("help", 0.4, target=Target(most=0.3)).verdict == "missed"


def test_a_shorter_time_is_a_speed_up() -> None:
    assert Result("text", 10, other=25, inverse=True).ratio == 2.5


def test_a_row_that_was_not_measured_has_no_verdict() -> None:
    assert Result("text", target=Target(least=2), note="skipped").verdict == ""


def test_a_note_cannot_break_the_table() -> None:
    result = Result("beam", 1500.0, "tokens/s", "peer", 1000.0, Target(least=2), "a | b\nc")
    assert markdown(result) == "| beam | 1,500 tokens/s | peer: 1,000 | 1.50 | ≥ 2 | missed | a / b c |"


def test_all_warm_up_before_any_is_timed_and_each_is_timed_alone(tmp_path, monkeypatch) -> None:
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.processes import run, together

    options, events = SimpleNamespace(scratch=tmp_path, at_once=True), tmp_path / "events"
    events.touch()
    worker = f"""
import pathlib, time
from benchmarks.workers.task import wait_until_alone
file = open({str(events)!r}, "ab", buffering=0)
file.write(b"s")
while pathlib.Path(file.name).read_text().count("s") < 3:
    time.sleep(0.01)
file.write(b"w")
wait_until_alone()
file.write(b"(")
time.sleep(0.05)
file.write(b")")
"""
    together(options, *[lambda: run(options, [sys.executable, "-c", worker])] * 3)
    assert events.read_text() == "ssswww()()()"


def test_sides_that_take_turns_are_never_timed_at_once(tmp_path, monkeypatch) -> None:
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.processes import run, together

    options, events = SimpleNamespace(scratch=tmp_path, at_once=True), tmp_path / "events"
    worker = f"""
import os, sys, time
from benchmarks.workers.task import take_turns, wait_until_alone
file = open({str(events)!r}, "ab", buffering=0)
file.write(b"s")
while os.path.getsize(file.name) < 2:
    time.sleep(0.01)
wait_until_alone()
for _ in range(3):
    take_turns()
    file.write(sys.argv[1].encode())
    time.sleep(0.5)
    file.write(b".")
"""
    together(options, *(lambda side=side: run(options, [sys.executable, "-c", worker, side]) for side in "ab"))
    assert events.read_text() in ("ss" + "a.b." * 3, "ss" + "b.a." * 3)


def test_a_row_that_fails_keeps_its_earlier_results_and_the_other_rows(tmp_path, monkeypatch) -> None:
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks import __main__ as command

    def broken(_):
        yield command.Result("first", 1)
        raise KeyError("oops")

    monkeypatch.setattr(command, "ROWS", {"broken": broken, "sound": lambda _: [command.Result("second", 2)]})
    monkeypatch.setattr(sys, "argv", ["benchmarks", "--json", str(saved := tmp_path / "results.json")])
    assert command.main() == 1
    results = json.loads(saved.read_text())["results"]
    assert [(one["work"], one["note"]) for one in results] == [
        ("first", ""),
        ("broken", "failed: 'oops'"),
        ("second", ""),
    ]
