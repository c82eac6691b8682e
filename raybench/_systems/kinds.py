"""The kinds of system."""

from collections.abc import Mapping
from typing import Any

from raybench._systems.base import ModelSpec, System
from raybench._systems.function.spec import Function
from raybench._systems.head.spec import HeadSystem

SYSTEMS: dict[str, type[System]] = {
    "head": HeadSystem,
    "function": Function,
}


def spec_for(entry: Mapping[str, Any]) -> type[ModelSpec]:
    """An entry of a job's `models` is a transformer with a head, unless another kind accepts it."""
    specs = (kind.spec for kind in SYSTEMS.values())
    return next((spec for spec in specs if spec.accepts(entry)), HeadSystem.spec)
