"""Scoring a job's predictions with the user's own metrics, on the driver."""

from collections.abc import Mapping

from raybench._activity import stage
from raybench._analysis.cells import Result
from raybench._analysis.results import Results
from raybench._errors import AnswerError
from raybench._plugins import OwnMetric
from raybench._store import with_retries


def unscored(results: Results) -> list[tuple[Result, str, str]]:
    """Each finished result that lacks an own metric, with that metric's name and key."""
    return [
        (result, name, key)
        for result in results.all
        for name, key in result.cell.metrics
        if result.score and name not in result.score.record
    ]


def score_missing(results: Results, metrics: Mapping[str, OwnMetric]) -> list[str]:
    """`metrics` are by their keys. One that fails stops no other, and its fault is returned."""
    store, faults, done = results.store, {}, set()
    for result, name, key in unscored(results):
        assert result.prediction
        if key in faults or (work := (result.prediction.path, key)) in done:
            continue
        stage(f"Scoring {name}")
        try:
            values = metrics[key].values(store.table(result.prediction))
        except AnswerError as error:
            faults[key] = f"On {result.cell.dataset}, for {result.cell.model}, {error}"
        else:
            with_retries(store.save_own_score, result.prediction, key, values)
            done.add(work)
    return list(faults.values())
