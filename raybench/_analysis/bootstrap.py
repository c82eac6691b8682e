"""The paired bootstrap: every prediction on a data set is scored on the same resamples."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa

from raybench._analysis.cells import Result
from raybench._analysis.intervals import Resampled
from raybench._store import Store
from raybench._tasks import Task

RESAMPLES = 1000
#: Each resample takes a byte of memory for each example, so a very large test set gets fewer.
_LARGE_TEST_SET, _FEWER_RESAMPLES = 50_000, 200
#: The most weights that a task is given at once.
_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Reads and resamples each prediction once, however many figures it enters."""

    store: Store
    #: The indices of the examples that it scores, or None for all.
    examples: np.ndarray | None = None
    #: None for the primary one.
    metric: str | None = None
    _known: dict[str, Resampled | None] = field(default_factory=dict)

    def of(self, result: Result, *, trained: bool) -> Resampled | None:
        """None where the metric is undefined."""
        assert result.score
        assert result.prediction
        if (path := result.score.path) not in self._known:
            task, value = result.task, result.value
            answers, tallies = map(self.store.table, (result.prediction, result.score))
            units = answers["group" if "group" in answers.column_names else "row"].to_numpy()
            if self.examples is not None:
                tallies, units = tallies.take(self.examples), units[self.examples]
                value = task.score(tallies)[task.metrics[0]]
            if self.metric:
                [own] = task.other_resampler(self.metric, tallies)(np.ones((len(tallies), 1)))
                value = None if np.isnan(own) else float(own)
            if value is not None:
                self._known[path] = resample(
                    task, value, tallies, units, self.metric, trained=trained
                )
        return self._known.setdefault(path, None)


def resample(
    task: Task,
    score: float,
    tallies: pa.Table,
    units: np.ndarray,
    metric: str | None = None,
    *,
    trained: bool,
) -> Resampled:
    """One seed's score on each resample. Examples with the same unit are drawn together."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    counts = _counts(len(distinct))
    step = max(_BLOCK // len(units), 1)
    if not np.array_equal(unit_of, np.arange(len(units))):
        counts = counts.take(unit_of, axis=1)
    blocks = (counts[at : at + step].T for at in range(0, len(counts), step))
    score_on = task.other_resampler(metric, tallies) if metric else task.resampler(tallies)
    draws = np.concatenate([score_on(block.astype(float)) for block in blocks])
    return Resampled(
        observed=np.array([score]),
        draws=np.array([draws]),
        corrections=np.array([np.zeros(1) if metric else task.bias_corrections(tallies)]),
        units=len(distinct),
        trained=trained,
        limits=(-np.inf, np.inf) if metric in task.own_metrics else (task.lowest_score, 1.0),
    )


@lru_cache(maxsize=8)
def _counts(units: int) -> np.ndarray:
    """How often each resample draws each unit.

    Only the number of units seeds it, so all of a data set's predictions get the same resamples.
    """
    random = np.random.default_rng(units)
    resamples = RESAMPLES if units <= _LARGE_TEST_SET else _FEWER_RESAMPLES
    counts = np.empty((resamples, units), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return counts
