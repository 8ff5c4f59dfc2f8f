"""Checks on the values of a model file. A ValueError says what is wrong."""

import json
import math
from typing import Any


def fields(
    value: Any, what: str, required: tuple[str, ...], optional: tuple[str, ...]
) -> dict[str, Any]:
    """Return an object's keys, but for those that are null."""
    given = {key: item for key, item in typed(value, dict, what).items() if item is not None}
    if unknown := [key for key in given if key not in required + optional]:
        raise ValueError(
            f'"{unknown[0]}" is no key of {what}; the keys are {", ".join(required + optional)}'
        )
    if missing := [key for key in required if key not in given]:
        raise ValueError(f"{what} needs {', '.join(missing)}")
    return given


def typed(value: Any, kind: type, what: str) -> Any:
    """Return a value that is of this type."""
    if not isinstance(value, kind):
        name = {str: "a string", list: "a list", dict: "an object", int: "a whole number"}[kind]
        raise ValueError(f"{what} must be {name}, not {json.dumps(value)[:60]}")
    return value


def number(value: Any, what: str) -> float:
    """Return a finite number."""
    if type(value) not in (int, float) or not abs(value) < 1e300 or not math.isfinite(value):
        raise ValueError(f"{what} must be a number, not {json.dumps(value)[:60]}")
    return float(value)
