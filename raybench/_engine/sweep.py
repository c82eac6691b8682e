"""Running trials under Ray Tune, on warm workers."""

import signal
import threading
from contextlib import suppress
from typing import Any

import ray
from ray import tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.search import Searcher
from ray.tune.stopper import NoopStopper

from raybench._analysis.cells import on_node
from raybench._console import warn
from raybench._engine import nodes
from raybench._engine.context import SweepContext
from raybench._engine.failures import Fault
from raybench._engine.progress import Progress
from raybench._engine.quiet import quiet
from raybench._engine.ray_internals import (
    actor_of,
    keeping_aws_keys_here,
    keeping_idle_workers,
    last_error,
    retrying_when_out_of_memory,
)
from raybench._engine.searches import Searches
from raybench._engine.trainable import trainable
from raybench._engine.trial_queue import AVOIDED_SECONDS, AfterFailure, TrialQueue
from raybench._environment import variables
from raybench._errors import InputError
from raybench._job.job import MAX_CANDIDATES
from raybench._plan import Trial
from raybench._signals import restoring, watch_for_ctrl_c
from raybench._store import is_full
from raybench._systems.base import Changeable

#: A trial with several workers has one more process, which starts them. It has torch loaded.
_STARTER_BYTES = 2**30


def sweep(trials: list[Trial], context: SweepContext, progress: Progress) -> None:
    """Run the trials in the order given. One that fails is recorded, and the others go on."""
    by_key = {trial.key: trial for trial in trials}
    bundles = {trial.key: _bundle(trial, context) for trial in trials}
    searches = Searches(by_key, context.store)
    first = [ready for key in by_key for ready in searches.ready(key)]
    queue = TrialQueue(first, context, lambda trial: nodes.places(context.placement(trial)))
    relay = _Relay(searches, queue, context, progress)

    def resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
        selectors = [nodes.away_from(config["avoid"])] if config["avoid"] else None
        return tune.PlacementGroupFactory([bundles[config["fit"]]], bundle_label_selector=selectors)

    tuner = tune.Tuner(
        tune.with_resources(trainable(by_key, context), resources),
        tune_config=tune.TuneConfig(search_alg=_Feeder(queue), num_samples=-1, reuse_actors=True),
        # The store is the truth, so Tune's own records are thrown away.
        run_config=tune.RunConfig(
            name="sweep",
            storage_path=str(context.scratch()),
            callbacks=[relay],
            stop=_Stopper(relay),
            verbose=0,
        ),
    )
    settings = variables(
        # The newer of Tune's two reporters prints even when it is told not to.
        RAY_AIR_NEW_OUTPUT="0",
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
        # The queue limits them. Tune would ask the autoscaler for one worker at a time.
        TUNE_MAX_PENDING_TRIALS_PG=str(MAX_CANDIDATES * len(trials) + 1),
    )
    # Tune leaves its own handler for Ctrl-C in place when it ends.
    with (
        settings,
        quiet("ray.tune"),
        restoring(signal.SIGINT),
        retrying_when_out_of_memory(),
        keeping_aws_keys_here(),
        keeping_idle_workers(lambda: queue.has_waiting or searches.awaits_a_rung()),
    ):
        tuner.fit()
    if relay.fatal:
        raise OSError(relay.fatal) if is_full(OSError(relay.fatal)) else InputError(relay.fatal)
    if relay.unfinished:
        # Tune turns Ctrl-C into an orderly stop, and returns as if all were well.
        raise KeyboardInterrupt


def _bundle(trial: Trial, context: SweepContext) -> dict[str, float]:
    placement = context.placement(trial)
    # Ray Train reserves its own workers, and a starter that held a CPU could starve them. It
    # holds the memory that it really takes, so that starters spread and do not fill the head.
    return {"memory": _STARTER_BYTES} if placement.workers > 1 else placement.bundle


class _Feeder(Searcher):
    """Makes each attempt a trial of Tune's, so that it can be placed unlike the one before."""

    def __init__(self, queue: TrialQueue) -> None:
        super().__init__(metric="progress", mode="max")
        self._queue = queue

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, ()

    def suggest(self, trial_id: str) -> Any:
        if taken := self._queue.take():
            trial, avoid = taken
            leg = trial.leg and list(trial.leg)
            return {"name": trial.name, "fit": trial.key, "leg": leg, "avoid": avoid}
        return Searcher.FINISHED if self._queue.is_finished else None

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """The relay tells the queue."""


class _Relay(TrialProgressCallback):
    """Tells the queue and the user what Tune sees, and keeps each failure's cause in the store.

    Unless it is given a callback of this class, Tune adds one that writes to standard output.
    """

    def __init__(
        self, searches: Searches, queue: TrialQueue, context: SweepContext, progress: Progress
    ) -> None:
        self._searches, self._queue, self._context = searches, queue, context
        self.unfinished, self._progress = dict(searches.trials), progress
        #: The cause of a failure that every other trial would meet too.
        self.fatal: str | None = None
        self._interrupted: threading.Event | None = None
        #: By the id of Tune's trial.
        self._faults: dict[str, Fault] = {}
        self._warnings: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its callbacks for `Tuner.restore`, which raybench never uses.
        return tune.Callback, ()

    def on_step_begin(self, **_: Any) -> None:
        """Tune has its own handler for Ctrl-C in place by now."""
        self._interrupted = self._interrupted or watch_for_ctrl_c()

    def on_step_end(self, trials: list[Any], **_: Any) -> None:
        """Tune takes seconds to stop a worker, which would go on sending paid requests."""
        for trial in trials if self._interrupted and self._interrupted.is_set() else ():
            ours = self.unfinished.get(trial.config["fit"])
            if ours and isinstance(ours.fit.system, Changeable) and (actor := actor_of(trial)):
                ray.kill(actor)

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self._queue.started(self._queue.named(trial.config["name"]))

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        ours = self._queue.named(trial.config["name"])
        if "fault" in result:
            self._faults[trial.trial_id] = Fault(**result["fault"])
        elif "progress" in result:
            self._queue.advanced(ours, result["progress"])
            self._progress.advanced(ours, result["progress"])
            for note in result["notes"]:
                self._progress.noted(ours, note)

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._end(trial, self._faults.pop(trial.trial_id, None))

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._end(trial, self._faults.pop(trial.trial_id, None) or Fault(*last_error(trial)))

    def _end(self, tuned: Any, fault: Fault | None) -> None:
        if self.fatal or (self._interrupted and self._interrupted.is_set() and fault):
            return
        trial = self._queue.named(tuned.config["name"])
        if fault is None:
            self._queue.finished(trial)
            self._close(trial, None)
            return
        host = None if self._context.is_embedded else fault.host
        cause = on_node(fault.cause, host)
        match self._queue.failed(trial, fault):
            case AfterFailure.TRIED_ELSEWHERE:
                self._warn_of_node(trial, fault)
            case AfterFailure.TRIED_AGAIN:
                self._progress.retrying(trial, cause)
            case AfterFailure.FATAL:
                self.fatal = cause
            case AfterFailure.FAILED:
                # A failed leg is left to its fit's own trial, which records the cause if it recurs.
                if not trial.leg:
                    # The store may be the very thing that failed.
                    with suppress(OSError):
                        store = self._context.store
                        store.save_failure(trial.key, fault.cause, fault.traceback, host)
                self._close(trial, cause)

    def _close(self, trial: Trial, cause: str | None) -> None:
        if trial.leg:
            self._progress.advanced(trial, 1)
            self._queue.add(self._searches.after(trial))
        else:
            self._progress.ended(self.unfinished.pop(trial.key), cause)

    def _warn_of_node(self, trial: Trial, fault: Fault) -> None:
        what = "work" if fault.blame == "node" else f"trial of {trial.model}"
        text = f"For {AVOIDED_SECONDS // 60} minutes, no {what} goes to {fault.host}: {fault.cause}"
        if text not in self._warnings:
            self._warnings.add(text)
            warn(text)


class _Stopper(NoopStopper):
    def __init__(self, relay: _Relay) -> None:
        self._relay = relay

    def __reduce__(self) -> tuple[Any, ...]:
        return NoopStopper, ()

    def stop_all(self) -> bool:
        return self._relay.fatal is not None
