"""Charts, as SVG images that a page embeds."""

import base64
import io
from collections.abc import Mapping, Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure

History = Sequence[Mapping[str, float]]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", ":", "-.")


def curves(histories: Mapping[str, History], panels: Mapping[str, str], x_label: str) -> str:
    """A data URI: one panel for each statistic in `panels`, with a line for each history."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "semaug", "font.size": 9}):
        figure = Figure(figsize=(9.6, 2.9 + 0.2 * (len(histories) // 4)), layout="constrained")
        for axes, (statistic, title) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for i, (name, history) in enumerate(histories.items()):
                dash, colour = divmod(i, len(COLOURS))
                x, y = ([entry[key] for entry in history] for key in ("update", statistic))
                axes.plot(x, y, marker=".", label=name, color=COLOURS[colour], linestyle=DASHES[dash % len(DASHES)])
            axes.set_title(title, loc="left")
            axes.set_xlabel(x_label)
            axes.grid(color="#e8e8e8")
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
