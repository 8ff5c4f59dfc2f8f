"""Templates and charts to one HTML file that needs no network."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2166ac", "#d6701e", "#6b7280"

_STYLE: Any = {
    "svg.fonttype": "none", "svg.hashsalt": "wed", "font.size": 10,
    "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False,
}  # fmt: skip
_TEMPLATES = Environment(
    loader=PackageLoader("wed_spark.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = lambda value: "–" if value is None else f"{value:.3f}"
_TEMPLATES.filters["count"] = lambda value: f"{value:,}"


def render(template: str, **values: Any) -> str:
    """Fill a template. Everything but a chart is escaped."""
    return _TEMPLATES.get_template(template).render(**values)


@contextmanager
def chart(
    into: dict[str, Markup], name: str, size: tuple[float, float] = (6, 3.3), left: float = 0.14
) -> Iterator[Axes]:
    """Draw on the axes; the chart then lies in `into` as SVG. No user's text goes into a chart."""
    with rc_context(_STYLE):
        figure = Figure(figsize=size)
        figure.subplots_adjust(left=left, right=0.97, bottom=0.5 / size[1], top=1 - 0.35 / size[1])
        yield figure.subplots()
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    into[name] = Markup(svg.getvalue()[svg.getvalue().index("<svg") :])


def legend_above(axes: Axes) -> None:
    """Put the legend where it covers no data."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        borderaxespad=0,
        columnspacing=1.2,
        handlelength=1.4,
    )
