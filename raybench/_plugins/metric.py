"""A user's own metric: a function from golds and answers to a number for each example."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic import model_validator

from raybench._plugins.function import Plugin, PluginSpec
from raybench._schema import Name


class MetricSpec(PluginSpec):
    python: Name
    """A function from a list of golds and a list of answers to a list of numbers. More is better.
    """
    name: Name
    """What to call it in the results. By default, the function's name."""

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(python := given.get("python"), str):
            return {"name": python.rpartition(":")[2]} | given
        return given


@dataclass(frozen=True)
class OwnMetric:
    plugin: Plugin

    def values(self, predictions: pa.Table) -> list[float]:
        pairs = predictions.select(["gold", "prediction"]).rename_columns(["gold", "answer"])
        return list(map(float, self.plugin.call(pairs.to_pylist(), fault=_fault)))


def _fault(value: Any) -> str | None:
    # NaN fails the comparison, and a larger number could not be squared for an interval.
    is_a_number = isinstance(value, int | float) and abs(value) < 1e150
    return None if is_a_number else "not a finite number"
