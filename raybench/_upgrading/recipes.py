"""Fits that were trained when the default recipe was the same for all data."""

from dataclasses import replace

from raybench._keys import make_key
from raybench._systems.base import System
from raybench._systems.encoder.spec import Encoder


def with_earlier_recipe(system: System, earlier: System | None) -> System:
    """`earlier` is what the same entry, on the same data, was in the job's last run."""
    if isinstance(system, Encoder) and isinstance(earlier, Encoder):
        as_before = replace(system, recipe=earlier.recipe)
        if make_key("system", as_before) == make_key("system", earlier):
            return as_before
    return system
