"""Running trials under Ray Tune, on warm workers."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.stopper import NoopStopper

from raybench._engine.context import SweepContext
from raybench._engine.progress import Progress
from raybench._engine.quiet import quiet
from raybench._engine.ray_internals import actor_of, retrying_when_out_of_memory
from raybench._engine.trainable import trainable
from raybench._environment import variables
from raybench._errors import InputError
from raybench._plan import Trial
from raybench._signals import restoring, watch_for_ctrl_c
from raybench._store import is_full
from raybench._systems.base import Changeable

#: How often a trial starts again, from its checkpoint, after losing a worker, a node or the store.
RETRIES = 5
#: A trial with several workers has one more process, which starts them. It has torch loaded.
_STARTER_BYTES = 2**30


def sweep(trials: list[Trial], context: SweepContext, progress: Progress) -> None:
    """Run the trials in the order given. One that fails is recorded, and the others go on."""
    by_key = {trial.key: trial for trial in trials}
    bundles = {trial.key: _bundle(trial, context) for trial in trials}
    distributed = [one.trials for one in context.placements.values() if one.workers > 1]
    function = tune.with_parameters(trainable, trials=by_key, context=context)
    relay = _Relay(by_key, context, progress)
    tuner = tune.Tuner(
        tune.with_resources(
            function, lambda config: tune.PlacementGroupFactory([bundles[config["fit"]]])
        ),
        param_space={"fit": tune.grid_search(list(by_key))},
        tune_config=tune.TuneConfig(
            reuse_actors=True, max_concurrent_trials=min(distributed, default=None)
        ),
        # The store is the truth, so Tune's own records are thrown away.
        run_config=tune.RunConfig(
            name="sweep",
            storage_path=str(context.scratch()),
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            callbacks=[relay],
            stop=_Stopper(relay),
            verbose=0,
        ),
    )
    # The newer of Tune's two reporters prints even when it is told not to.
    silent = variables(RAY_AIR_NEW_OUTPUT="0", TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1")
    # Tune leaves its own handler for Ctrl-C in place when it ends.
    with silent, quiet("ray.tune"), restoring(signal.SIGINT), retrying_when_out_of_memory():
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


class _Relay(TrialProgressCallback):
    """Shows what Tune sees as progress, and keeps the cause of each failure in the store.

    Unless it is given a callback of this class, Tune adds one that writes to standard output.
    """

    def __init__(self, trials: dict[str, Trial], context: SweepContext, progress: Progress) -> None:
        self.unfinished, self._store, self._progress = dict(trials), context.store, progress
        #: The cause of a failure that every other trial would meet too.
        self.fatal: str | None = None
        self._interrupted: threading.Event | None = None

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

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        if result.get("fatal"):
            self.fatal = result["cause"]
        if "progress" in result:
            ours = self.unfinished[trial.config["fit"]]
            self._progress.advanced(ours, result["progress"])
            for note in result["notes"]:
                self._progress.noted(ours, note)

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        self._progress.retrying(self.unfinished[trial.config["fit"]], _last_error(trial)[0])

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._end(trial, trial.last_result.get("cause"), trial.last_result.get("traceback", ""))

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._end(trial, *_last_error(trial))

    def _end(self, tuned: Any, cause: str | None, traceback: str) -> None:
        if self.fatal:
            return
        trial = self.unfinished.pop(tuned.config["fit"])
        # The store may be the very thing that failed.
        with suppress(OSError):
            if cause:
                self._store.save_failure(trial.key, cause, traceback)
        self._progress.ended(trial, cause)


class _Stopper(NoopStopper):
    def __init__(self, relay: _Relay) -> None:
        self._relay = relay

    def __reduce__(self) -> tuple[Any, ...]:
        return NoopStopper, ()

    def stop_all(self) -> bool:
        return self._relay.fatal is not None


def _last_error(trial: Any) -> tuple[str, str]:
    """Its cause in one line, and its whole text."""
    try:
        text = Path(trial.error_file).read_text().rpartition("Failure # ")[2].partition("\n")[2]
    except OSError as error:
        text = str(error)
    lines = text.strip().splitlines() or ["the worker was lost"]
    return lines[-1 if '  File "' in text else 0][:600], text
