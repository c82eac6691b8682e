"""How a task is scored on one data set: against labels or without, and with any fallback."""

import copy
from dataclasses import dataclass
from functools import cache

from raybench._tasks.base import LOSSES, RIGHT, Task
from raybench._tasks.catalogue import TASKS
from raybench._tasks.out_of_scope import OutOfScope
from raybench._tasks.unlabelled import Unlabelled


@dataclass(frozen=True)
class Scoring:
    unlabelled: bool = False
    fallback: str | None = None
    threshold: float | None = None


@cache
def scored_task(name: str, scoring: Scoring | None, own_metrics: tuple[str, ...] = ()) -> Task:
    task = TASKS[name]
    if scoring and scoring.fallback:
        task = OutOfScope(scoring.fallback, scoring.threshold)
    if scoring and scoring.unlabelled:
        task = Unlabelled(task)
    if own_metrics:
        task = copy.copy(task)
        task.metrics, task.own_metrics = (*task.metrics, *own_metrics), own_metrics
    return task


def is_a_metric(name: str) -> bool:
    """Whether any task has a metric of this name."""
    others = (RIGHT, *LOSSES, *Unlabelled.metrics)
    return name in others or any(name in task.metrics for task in TASKS.values())
