"""Charts, as SVG images that a page embeds. Each function gives a data URI."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import shorten
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

History = Sequence[Mapping[str, float]]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", ":", "-.")
MARKERS = "os^Dv*"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "semaug",
    "font.size": 9,
    "text.parse_math": False,  # a $ in a corpus is a $
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}


class Chart:
    def __init__(self, titles: Sequence[str], height: float) -> None:
        self.figure = Figure(figsize=(9.6, height), layout="constrained")
        self.panels: list[Axes] = list(self.figure.subplots(1, len(titles), squeeze=False)[0])
        for axes, title in zip(self.panels, titles, strict=True):
            axes.set_title(title)

    def legend(self, labels: Sequence[str], columns: int) -> None:
        """For the lines of the last panel."""
        self.figure.legend(self.panels[-1].lines, labels, loc="outside lower center", ncols=columns)

    def uri(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


@contextmanager
def chart(titles: Sequence[str], height: float = 3.2) -> Iterator[Chart]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        yield Chart(titles, height)


def curves(histories: Mapping[str, History], panels: Mapping[str, str], x_label: str) -> str:
    """One panel for each statistic in `panels`, with a line for each history that has it."""
    with chart(list(panels.values()), 2.9 + 0.2 * (len(histories) // 4)) as drawn:
        for axes, statistic in zip(drawn.panels, panels, strict=True):
            for i, history in enumerate(histories.values()):
                dash, colour = divmod(i, len(COLOURS))
                x, y = ([entry[key] for entry in history if statistic in entry] for key in ("update", statistic))
                axes.plot(x, y, marker=".", color=COLOURS[colour], linestyle=DASHES[dash % len(DASHES)])
            axes.set_xlabel(x_label)
        drawn.legend(list(histories), 4)
        return drawn.uri()


def sweep(measures: pd.DataFrame, entropies: pd.DataFrame) -> str:
    """Quality against diversity at the largest N that has a line, and the entropies at the lowest ħ."""
    with chart(["Quality against diversity", "Entropy of the reverse model's steps"]) as drawn:
        trade, histogram = drawn.panels
        samples = measures["samples"].value_counts().sort_index(ascending=False).idxmax()
        measures = measures[measures["samples"] == samples].fillna({"syn_syn": 0}).sort_values("hbar")
        lines = measures.groupby(["method", "min_p"], sort=False, dropna=False)
        for colour, ((method, min_p), points) in zip(COLOURS, lines, strict=False):
            name = "beam search" if method == "beam" else f"min_p = {min_p:g}"
            trade.plot(points["syn_syn"], points["bleu"], marker="o", color=colour, label=name)
            for hbar, x, y in points[["hbar", "syn_syn", "bleu"]].to_numpy():
                label = "beam" if method == "beam" else f"ħ={hbar:g}"
                trade.annotate(label, (x, y), xytext=(4, 4), textcoords="offset points", color=colour)
        trade.set(xlabel=f"SYN-SYN (words), N = {samples}", ylabel="BLEU")
        trade.margins(0.12)
        trade.legend()

        _, bins = next(iter(entropies.groupby(["hbar", "samples", "min_p"])))
        shares = 100 * bins["steps"] / bins["steps"].sum()
        histogram.stairs(shares, [0, *bins["to_nats"]], fill=True, color=COLOURS[5])
        histogram.set(xlabel=f"nats, while sampling at ħ = {bins['hbar'].min():g}", ylabel="% of steps")
        return drawn.uri()


def projection(points: Sequence[Mapping[str, Any]]) -> str:
    """Figure 2, with a colour for each target."""
    targets = list(dict.fromkeys(point["target"] for point in points))
    with chart(["z = μ + σ ⊙ ε", "μ alone"], 4) as drawn:
        for axes, name in zip(drawn.panels, ("z", "mu"), strict=True):
            for target, colour, marker in zip(targets, COLOURS, MARKERS, strict=False):
                x, y = ([point[f"{name}_{i}"] for point in points if point["target"] == target] for i in (1, 2))
                axes.plot(x, y, linestyle="", marker=marker, color=colour, alpha=0.8)
        drawn.legend([shorten(target, 60, placeholder=" …") if " " in target else target[:30] for target in targets], 2)
        return drawn.uri()
