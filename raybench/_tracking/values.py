"""Values in the form that MLflow keeps them in."""

from collections.abc import Mapping
from typing import Any

#: The shortest of MLflow's limits on names and parameters, and its limit on a tag.
LONGEST, LONGEST_TAG = 250, 5000


def text(value: Any, longest: int = LONGEST) -> str:
    """PostgreSQL cannot hold a null character."""
    return str(value).replace("\0", " ")[:longest]


def texts(values: Mapping[str, Any], longest: int = LONGEST) -> dict[str, str]:
    return {name: text(value, longest) for name, value in values.items() if value is not None}


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
