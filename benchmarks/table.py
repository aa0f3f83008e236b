"""Results, and the table that sets them beside their targets."""

from dataclasses import dataclass


class Skipped(Exception):
    """A row cannot run with these options. The message says why."""


class Failed(Exception):
    """A program crashed, or the two sides did not do the same work."""


@dataclass(frozen=True)
class Target:
    least: float | None = None
    most: float | None = None

    def met(self, value: float) -> bool:
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        bounds = (("≥", self.least), ("≤", self.most))
        return ", ".join(f"{sign} {bound:,g}" for sign, bound in bounds if bound is not None)


@dataclass(frozen=True)
class Result:
    """`target` bounds the ratio if there is something to compare with, and otherwise `value` itself."""

    work: str
    value: float | None = None
    unit: str = ""
    against: str = ""
    other: float | None = None
    target: Target | None = None
    note: str = ""
    inverse: bool = False  # the ratio is other / value: a speed-up, from two times

    @property
    def ratio(self) -> float | None:
        if self.value is None or self.other is None:
            return None
        return self.other / self.value if self.inverse else self.value / self.other

    @property
    def verdict(self) -> str:
        judged = self.value if self.ratio is None else self.ratio
        if judged is None or self.target is None:
            return ""
        return "met" if self.target.met(judged) else "missed"


HEAD = "| Work | semaug | Against | Ratio | Target | Verdict | Notes |\n" + "|---" * 7 + "|"


def markdown(result: Result) -> str:
    return f"| {' | '.join(_cells(result))} |"


def _cells(result: Result) -> list[str]:
    return [
        result.work,
        "" if result.value is None else f"{_number(result.value)} {result.unit}",
        "" if result.other is None else f"{result.against}: {_number(result.other)}",
        "" if result.ratio is None else f"{result.ratio:.2f}",
        str(result.target or ""),
        result.verdict,
        " ".join(result.note.replace("|", "/").split()),
    ]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
