"""A threshold to suggest. It is chosen on half of the examples, and scored on the other half."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from raybench._analysis.curves import Curve
from raybench._analysis.results import Results
from raybench._tasks import TOP_LABEL

#: Each half needs so many examples in scope, and so many out of it.
_FEWEST = 10


@dataclass(frozen=True)
class Suggestion:
    threshold: float
    #: The false accepts and the false rejects on the other half: with it, and as things are.
    rates: tuple[float, float]
    rates_now: tuple[float, float]


def suggested_threshold(results: Results, curve: Curve, level: float) -> Suggestion | None:
    """The one with the least sum of the two rates, for the first seed."""
    prediction, task = curve.points[level][0].prediction, curve.task
    if not task.fallback or not prediction:
        return None
    table = results.store.table(prediction)
    if "confidence" not in table.column_names or table["confidence"].null_count:
        return None
    is_out, says_out, is_rejected = (
        pc.equal(table[name], task.fallback).to_numpy()
        for name in ("gold", TOP_LABEL, "prediction")
    )
    if min(is_out.sum(), (~is_out).sum()) < 2 * _FEWEST:
        return None
    # Every second example in scope, and every second one out of it.
    chooses = np.where(is_out, is_out.cumsum(), (~is_out).cumsum()) % 2 == 0
    confidence = table["confidence"].to_numpy()

    def rates(rejected: np.ndarray, half: np.ndarray) -> tuple[float, float]:
        return float(1 - rejected[half & is_out].mean()), float(rejected[half & ~is_out].mean())

    best = min(np.arange(100) / 100, key=lambda t: sum(rates(says_out | (confidence < t), chooses)))
    held_out = rates(says_out | (confidence < best), ~chooses)
    return Suggestion(float(best), held_out, rates(is_rejected, ~chooses))
