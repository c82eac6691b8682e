"""Running trials under Ray Tune, on warm workers."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from ray import tune
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import OutOfMemoryError, RayActorError
from ray.tune.progress_reporter import TrialProgressCallback

from raybench._engine.quiet import quiet
from raybench._engine.setting import Setting
from raybench._engine.trainable import trainable
from raybench._environment import variables
from raybench._plan import Trial

#: How often a trial starts again, from its checkpoint, after losing a worker, a node or the store.
RETRIES = 5


class Watcher(Protocol):
    def advanced(self, trial: Trial, done: float) -> None: ...
    def retrying(self, trial: Trial, cause: str) -> None: ...
    def ended(self, trial: Trial, failure: str | None) -> None: ...


def sweep(trials: list[Trial], setting: Setting, watcher: Watcher) -> None:
    """Run the trials in the order given. One that fails is recorded, and the others go on."""
    placement, by_key = setting.placement, {trial.key: trial for trial in trials}
    several = placement.workers > 1
    # Ray Train reserves its own workers, and a trial that held a CPU could starve them.
    # Tune refuses a trial that holds nothing at all.
    bundle = {"memory": 1e6} if several else placement.bundle
    function = tune.with_parameters(trainable, trials=by_key, setting=setting)
    relay = _Relay(by_key, setting, watcher)
    tuner = tune.Tuner(
        tune.with_resources(function, tune.PlacementGroupFactory([bundle])),
        param_space={"fit": tune.grid_search(list(by_key))},
        tune_config=tune.TuneConfig(
            reuse_actors=True, max_concurrent_trials=placement.trials if several else None
        ),
        # The store is the truth, so Tune's own records are thrown away.
        run_config=tune.RunConfig(
            name="sweep",
            storage_path=str(setting.scratch()),
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            callbacks=[relay],
            verbose=0,
        ),
    )
    # The newer of Tune's two reporters prints even when it is told not to.
    silent = variables(RAY_AIR_NEW_OUTPUT="0", TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1")
    with silent, quiet("ray.tune"), _keeping_ctrl_c(), _outliving_full_memory():
        tuner.fit()
    if relay.unfinished:
        # Tune turns Ctrl-C into an orderly stop, and returns as if all were well.
        raise KeyboardInterrupt


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """Tune leaves its own handler in place when it ends."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


@contextmanager
def _outliving_full_memory() -> Iterator[None]:
    """When Ray kills a worker for its memory, Tune would end every trial and not retry one."""
    failed = RayActorManager._actor_task_failed

    def as_lost(self: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if isinstance(exception, OutOfMemoryError):
            exception = RayActorError(error_msg="Its node ran out of memory.")
        failed(self, tracked_actor_task, exception)

    RayActorManager._actor_task_failed = as_lost
    try:
        yield
    finally:
        RayActorManager._actor_task_failed = failed


class _Relay(TrialProgressCallback):
    """Tells the watcher what Tune sees, and keeps the cause of each failure in the store.

    Unless it is given a callback of this class, Tune adds one that writes to standard output.
    """

    def __init__(self, trials: dict[str, Trial], setting: Setting, watcher: Watcher) -> None:
        self.unfinished, self._store, self._watcher = dict(trials), setting.store, watcher

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its callbacks for `Tuner.restore`, which raybench never uses.
        return tune.Callback, ()

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        if "progress" in result:
            self._watcher.advanced(self.unfinished[trial.config["fit"]], result["progress"])

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        self._watcher.retrying(self.unfinished[trial.config["fit"]], _last_error(trial)[0])

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._end(trial, trial.last_result.get("cause"), trial.last_result.get("traceback", ""))

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._end(trial, *_last_error(trial))

    def _end(self, tuned: Any, cause: str | None, traceback: str) -> None:
        trial = self.unfinished.pop(tuned.config["fit"])
        # The store may be the very thing that failed.
        with suppress(OSError):
            if cause:
                self._store.save_failure(trial.key, cause, traceback)
        self._watcher.ended(trial, cause)


def _last_error(trial: Any) -> tuple[str, str]:
    """Its cause in one line, and its whole text."""
    try:
        text = Path(trial.error_file).read_text().rpartition("Failure # ")[2].partition("\n")[2]
    except OSError as error:
        text = str(error)
    lines = text.strip().splitlines() or ["the worker was lost"]
    return lines[-1 if '  File "' in text else 0][:600], text
