"""Filling templates, in which users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from semaug.settings.section import ERROR_RATES, METRIC_NAMES
from semaug.units import duration

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "_&%#${}"}
    | {"–": "--", "∞": r"$\infty$", "|": r"\textbar{}", "\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}"}
)


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("semaug.reporting"),
        autoescape=select_autoescape(disabled_extensions=["tex"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "duration": duration,
        "number": _number,
        "p": p_text,
        "latex": lambda text: text.translate(LATEX),
    }
    environment.globals |= {"metric_names": METRIC_NAMES, "error_rates": ERROR_RATES}
    return environment.get_template(template).render(values)


def p_text(value: float) -> str:
    return format(value, ".3f" if value >= 0.001 else ".5f")


def _number(value: float | str | None, spec: str = ",") -> str:
    """A word stays as it is."""
    return "–" if value is None else value if isinstance(value, str) else format(value, spec).replace("inf", "∞")
