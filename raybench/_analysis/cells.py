"""What the store holds for each cell of a plan."""

from dataclasses import dataclass

from raybench._plan import Cell
from raybench._store import Attempt, Store
from raybench._tasks import Task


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
    cause = failure["cause"] if failure else None
    return [
        Result(cell, fit, *found[cell.prediction])
        if cell.prediction in found
        else Result(cell, fit, failure=cause)
        for cell in cells
    ]


def score(store: Store, task: Task, prediction: Attempt) -> Attempt:
    """A prediction's score, which is computed now if the store lacks it."""
    if found := store.score(prediction, task.metric_version):
        return found
    tallies = task.tally(store.table(prediction))
    return store.save_score(prediction, task.metric_version, tallies, task.score(tallies))
