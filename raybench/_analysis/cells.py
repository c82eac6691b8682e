"""What the store holds for each cell of a plan."""

from dataclasses import dataclass, replace

from raybench._plan import Cell
from raybench._store import Attempt, Store
from raybench._tasks import OWN, Task


@dataclass(frozen=True)
class Result:
    """A cell is done if it has a score, failed if it has a `failure`, and otherwise missing."""

    cell: Cell
    #: Its record is a `FitRecord`. Only a fine-tune has files.
    fit: Attempt | None = None
    #: Its record is a `PredictionRecord`.
    prediction: Attempt | None = None
    #: Its record holds the metrics, and its table the task's tallies.
    score: Attempt | None = None
    failure: str | None = None

    @property
    def task(self) -> Task:
        return self.cell.scored_task

    @property
    def value(self) -> float | None:
        """The primary metric, or None if the cell is not done or the metric is undefined."""
        return self.score.record[self.task.metrics[0]] if self.score else None


def read_fit(store: Store, cells: list[Cell]) -> list[Result]:
    """The results of cells that share a fit."""
    wanted = {cell.prediction: cell.scored_task for cell in cells}
    fit, failure = store.fit(cells[0].fit, wanted), store.failure(cells[0].fit)
    found = {
        key: (prediction, score(store, task, prediction))
        for key, task in wanted.items()
        if fit and (prediction := store.prediction(fit, key))
    }
    cause, results = on_node(failure["cause"], failure.get("node")) if failure else None, []
    for cell in cells:
        if cell.prediction in found:
            prediction, built_in = found[cell.prediction]
            results.append(
                Result(cell, fit, prediction, _with_own(store, cell, prediction, built_in))
            )
        else:
            results.append(Result(cell, fit, failure=cause))
    return results


def on_node(cause: str, node: str | None) -> str:
    return f"on {node}: {cause}" if node else cause


def _with_own(store: Store, cell: Cell, prediction: Attempt, score: Attempt) -> Attempt:
    """The score with those of the user's metrics that are stored. Only a run computes them."""
    for name, key in cell.metrics:
        if own := store.own_score(prediction, key):
            score = replace(
                score,
                record=score.record | {name: own.record["mean"]},
                joined={**score.joined, OWN + name: own},
                published=max(score.published, own.published),
            )
    return score


def score(store: Store, task: Task, prediction: Attempt) -> Attempt:
    """A prediction's score, which is computed now if the store lacks it."""
    if found := store.score(prediction, task.metric_version, task.metrics[0]):
        return found
    tallies = task.tally(store.table(prediction))
    return store.save_score(prediction, task.metric_version, tallies, task.score(tallies))
