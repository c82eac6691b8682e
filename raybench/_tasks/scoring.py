"""How a task is scored on one data set: against labels or without, and with any fallback."""

from dataclasses import dataclass
from functools import cache

from raybench._tasks.base import Task
from raybench._tasks.catalogue import TASKS
from raybench._tasks.out_of_scope import OutOfScope
from raybench._tasks.unlabelled import Unlabelled


@dataclass(frozen=True)
class Scoring:
    unlabelled: bool = False
    fallback: str | None = None
    threshold: float | None = None


@cache
def scored_task(name: str, scoring: Scoring | None) -> Task:
    task = TASKS[name]
    if scoring and scoring.fallback:
        task = OutOfScope(scoring.fallback, scoring.threshold)
    if scoring and scoring.unlabelled:
        task = Unlabelled(task)
    return task
