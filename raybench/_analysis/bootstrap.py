"""The paired bootstrap: every prediction on a data set is scored on the same resamples."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Resampled
from raybench._analysis.results import Result
from raybench._store import Store
from raybench._tasks import Task

RESAMPLES = 1000
#: Each resample takes a byte of memory for each example, so a very large test set gets fewer.
_LARGE_TEST_SET, _FEWER_RESAMPLES = 200_000, 200
#: The most weights that a task is given at once.
_BLOCK = 1_000_000


class Bootstrap:
    """Reads and resamples each prediction once, however many figures it enters."""

    def __init__(self, store: Store, examples: np.ndarray | None = None) -> None:
        self._store, self._examples = store, examples
        self._known: dict[str, Resampled | None] = {}

    def within(self, examples: np.ndarray) -> "Bootstrap":
        """One that scores only the examples with these indices."""
        return Bootstrap(self._store, examples)

    def at(self, curve: Curve, level: float) -> Resampled | None:
        """A curve's score, interpolated between tested levels. None where it has none."""
        if level not in curve.points:
            if not (pair := curve.neighbours(level)):
                return None
            below, above = (self.at(curve, one) for one in pair)
            if below is None or above is None:
                return None
            return below.towards(above, (level - pair[0]) / (pair[1] - pair[0]))
        if curve.mean(level) is None:
            return None
        seeds = [self._resampled(one, curve) for one in curve.points[level]]
        return Resampled.of_seeds(list(filter(None, seeds))) if all(seeds) else None

    def _resampled(self, result: Result, curve: Curve) -> Resampled | None:
        assert result.score
        if result.score.path not in self._known:
            self._known[result.score.path] = self._resample(result, curve)
        return self._known[result.score.path]

    def _resample(self, result: Result, curve: Curve) -> Resampled | None:
        assert result.prediction
        assert result.score
        task, value = result.task, result.value
        predictions, tallies = map(self._store.table, (result.prediction, result.score))
        units = predictions["group" if "group" in predictions.column_names else "row"].to_numpy()
        if self._examples is not None:
            tallies, units = tallies.take(self._examples), units[self._examples]
            value = task.score(tallies)[task.metrics[0]]
        return (
            None if value is None else resample(task, value, tallies, units, trained=curve.trained)
        )


def resample(
    task: Task, score: float, tallies: pa.Table, units: np.ndarray, *, trained: bool
) -> Resampled:
    """One seed's score on each resample. Examples with the same unit are drawn together."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    counts = _counts(len(distinct))
    step = max(_BLOCK // len(units), 1)
    blocks = (counts[unit_of, at : at + step] for at in range(0, counts.shape[1], step))
    draws = np.concatenate([task.resample(tallies, block.astype(float)) for block in blocks])
    return Resampled(
        observed=np.array([score]),
        draws=np.array([draws]),
        corrections=np.array([task.bias_corrections(tallies)]),
        units=len(distinct),
        trained=trained,
        limits=(task.lowest_score, 1.0),
    )


@lru_cache(maxsize=1)
def _counts(units: int) -> np.ndarray:
    """How often each resample draws each unit.

    Only the number of units seeds it, so all of a data set's predictions get the same resamples.
    """
    random = np.random.default_rng(units)
    resamples = RESAMPLES if units <= _LARGE_TEST_SET else _FEWER_RESAMPLES
    counts = np.empty((resamples, units), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return np.ascontiguousarray(counts.T)
