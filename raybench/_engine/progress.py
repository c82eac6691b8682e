"""Showing how far a run's trials have got."""

import time
from collections.abc import Callable
from datetime import timedelta

from raybench._activity import advance
from raybench._console import err, say, warn
from raybench._plan import Plan, Trial
from raybench._wording import counted


class Remark(str):
    """A trial's note that is no warning."""


class Progress:
    def __init__(self, plan: Plan, trials: list[Trial], on_end: Callable[[str], None]) -> None:
        self._total, self._on_end = counted(len(plan.fits), plan.fit_noun), on_end
        self._done_before = len(plan.fits) - len(trials)
        self._costs = {trial.key: trial.cost for trial in trials}
        #: The work that is done of each fit, by the name of its trial. A search has several.
        self._work: dict[str, dict[str, float]] = {key: {} for key in self._costs}
        self._ended: set[str] = set()
        self.failed: set[str] = set()
        #: When the first trial reported, and how much was done by then.
        self._first: tuple[float, float] | None = None
        say(f"{len(trials)} of {self._total} to do.")

    def advanced(self, trial: Trial, done: float) -> None:
        self._work[trial.key][trial.name] = done * trial.cost
        self._first = self._first or (time.monotonic(), self._share())
        advance(self._status(), self._share())

    def noted(self, trial: Trial, note: str) -> None:
        (say if isinstance(note, Remark) else warn)(f"{trial.title}: {note}")

    def retrying(self, trial: Trial, cause: str) -> None:
        warn(f"{trial.title} was cut off, and will go on from its last checkpoint. {cause}")

    def ended(self, trial: Trial, failure: str | None) -> None:
        self._ended.add(trial.key)
        self.advanced(trial, 1.0)
        if failure:
            self.failed.add(trial.key)
            say(f"Failed: {trial.title}: {failure}", "red")
        elif not err.is_terminal:
            say(f"Done: {trial.title} ({self._status()})")
        self._on_end(trial.key)

    def seconds_left(self) -> float | None:
        """At the pace of this run so far. None until that is known."""
        (since, first), share = self._first or (0, 1), self._share()
        if first < share < 1 and (elapsed := time.monotonic() - since) > 5:
            return elapsed * (1 - share) / (share - first)
        return None

    def _share(self) -> float:
        done = sum(min(sum(self._work[key].values()), cost) for key, cost in self._costs.items())
        return done / (sum(self._costs.values()) or 1)

    def _status(self) -> str:
        status = f"{self._done_before + len(self._ended)}/{self._total}"
        if left := self.seconds_left():
            status += f", about {timedelta(seconds=round(left))} left"
        return status
