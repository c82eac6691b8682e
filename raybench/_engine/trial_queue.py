"""Which trial is tried next, away from which nodes, and when it is given up.

A trial that fails before it has done anything may be on a bad node. It is sent elsewhere, and
charged a retry only once every node has failed it.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from raybench._engine.context import SweepContext
from raybench._engine.failures import Fault
from raybench._plan import Trial

#: How often a trial starts again without getting further than it had.
RETRIES = 5
#: How much further, as a share of the trial. Attempts that end alike differ by a little.
_FURTHER = 0.005
#: A node is left alone for so long. Its card may only have been full, or its network down.
AVOIDED_SECONDS = 600
#: If so many nodes cannot run anything, and none can, those that the autoscaler starts will not.
_NODES_TO_TRY = 3


class AfterFailure(Enum):
    TRIED_ELSEWHERE = auto()
    TRIED_AGAIN = auto()
    FAILED = auto()
    #: Every other trial would meet the same fault.
    FATAL = auto()


@dataclass
class _Attempts:
    retries: int = 0
    #: The share that was done when the retries last started afresh.
    furthest: float = 0
    has_reported: bool = False


class TrialQueue:
    def __init__(
        self,
        trials: Iterable[Trial],
        context: SweepContext,
        able_nodes: Callable[[Trial], Collection[str]],
    ) -> None:
        """`able_nodes` gives each living node's id, once for each such worker that it holds."""
        self._context, self._able_nodes = context, able_nodes
        self._waiting: list[Trial] = []
        self._attempts: dict[str, _Attempts] = {}
        #: The trials that Tune has, and whether each has a worker yet.
        self._has_started: dict[str, bool] = {}
        self._trials: dict[str, Trial] = {}
        self.add(list(trials))
        #: Until when a node is avoided: by the trials of one model's source, or with None by all.
        self._avoided: dict[tuple[str, str | None], float] = {}
        for node in context.bad_nodes:
            self._avoided[node, None] = float("inf")

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_finished(self) -> bool:
        return not (self._waiting or self._has_started)

    def add(self, trials: list[Trial]) -> None:
        """They go first, so that a search which has begun soon frees its checkpoints."""
        self._waiting[:0] = trials
        self._trials |= {trial.name: trial for trial in trials}
        self._attempts |= {trial.name: _Attempts() for trial in trials}

    def named(self, name: str) -> Trial:
        return self._trials[name]

    def take(self) -> tuple[Trial, list[str]] | None:
        """The next trial and the nodes that it avoids, or None if enough are waiting for workers.

        Tune cannot move a trial that it has, so it gets only as many as could start at once.
        """
        placement = self._context.placement
        queued = Counter(
            self._trials[name].fit.needs
            for name, has_started in self._has_started.items()
            # A trial with several workers starts before it has them.
            if not has_started or placement(self._trials[name]).workers > 1
        )
        for at, trial in enumerate(self._waiting):
            if queued[trial.fit.needs] < placement(trial).trials:
                del self._waiting[at]
                self._has_started[trial.name] = self._attempts[trial.name].has_reported = False
                return trial, self.avoided_by(trial)
        return None

    def avoided_by(self, trial: Trial) -> list[str]:
        return self._avoided_for(None, trial.fit.system.about.source)

    def started(self, trial: Trial) -> None:
        self._has_started[trial.name] = True

    def advanced(self, trial: Trial, done: float) -> None:
        attempts = self._attempts[trial.name]
        attempts.has_reported = True
        if done > attempts.furthest + _FURTHER:
            attempts.furthest, attempts.retries = done, 0

    def finished(self, trial: Trial) -> None:
        del self._has_started[trial.name]

    def failed(self, trial: Trial, fault: Fault) -> AfterFailure:
        outcome = self._outcome(trial, fault)
        self.finished(trial)
        if outcome in (AfterFailure.TRIED_ELSEWHERE, AfterFailure.TRIED_AGAIN):
            self._waiting.insert(0, trial)
        return outcome

    def _outcome(self, trial: Trial, fault: Fault) -> AfterFailure:
        attempts, source = self._attempts[trial.name], trial.fit.system.about.source
        if fault.blame == "store":
            return AfterFailure.FATAL
        if fault.node and fault.blame == "node":
            self._avoided[fault.node, None] = time.monotonic() + AVOIDED_SECONDS
            bad = self._avoided_for(None)
            can_grow = len({*self._able_nodes(trial), *bad}) < self._context.most_nodes(trial)
            may_start_more = can_grow and len(bad) < _NODES_TO_TRY
            if not (self._has_room(trial, bad) or may_start_more):
                return AfterFailure.FATAL
            self._forgive_if_nowhere_is_left(trial)
            return AfterFailure.TRIED_ELSEWHERE
        if fault.node and fault.blame == "either" and not attempts.has_reported:
            self._avoided[fault.node, source] = time.monotonic() + AVOIDED_SECONDS
            if not self._forgive_if_nowhere_is_left(trial):
                return AfterFailure.TRIED_ELSEWHERE
        attempts.retries += 1
        is_retried = fault.may_pass and attempts.retries <= RETRIES
        return AfterFailure.TRIED_AGAIN if is_retried else AfterFailure.FAILED

    def _forgive_if_nowhere_is_left(self, trial: Trial) -> bool:
        """What failed on every node was no node's fault."""
        if self._has_room(trial, self.avoided_by(trial)):
            return False
        source = trial.fit.system.about.source
        self._avoided = {key: until for key, until in self._avoided.items() if key[1] != source}
        return True

    def _avoided_for(self, *sources: str | None) -> list[str]:
        now = time.monotonic()
        marks = (mark for mark, until in self._avoided.items() if until > now)
        return sorted({node for node, source in marks if source in sources})

    def _has_room(self, trial: Trial, without: Collection[str]) -> bool:
        room = sum(node not in without for node in self._able_nodes(trial))
        return room >= self._context.placement(trial).workers
