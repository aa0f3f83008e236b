"""The benchmarks' table, which is imported by path since the package is not installed."""

import re
from pathlib import Path
from runpy import run_path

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
    assert markdown([result]).split("\n")[2:] == [
        "| beam | 1,500 tokens/s | peer: 1,000 | 1.50 | ≥ 2 | missed | a / b c |"
    ]
