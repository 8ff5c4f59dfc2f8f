"""Templates to one HTML file that needs no network."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("wed_spark.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = lambda value: "–" if value is None else f"{value:.3f}"
_TEMPLATES.filters["count"] = lambda value: f"{value:,}"
_TEMPLATES.filters["percent"] = lambda value: f"{value:.2f}%"


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(**values)


def source(name: str) -> str:
    """Return a file that lies among the templates, as it is."""
    assert _TEMPLATES.loader is not None
    return _TEMPLATES.loader.get_source(_TEMPLATES, name)[0]
