"""Running trials in the caller's own process, for a job that has no use for Ray."""

import os
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._activity import advance, stage
from raybench._console import warn
from raybench._engine.progress import Progress
from raybench._errors import describe, is_the_users
from raybench._job import Resources
from raybench._plan import Plan, Shard, Trial
from raybench._plugins import OwnNoise
from raybench._signals import sigterm_as_ctrl_c
from raybench._store import Store, is_full
from raybench._systems.base import Needs
from raybench._systems.worker import Worker
from raybench._trials.runner import run_trial
from raybench._trials.shards import shards_of, write_shards
from raybench._trials.supervisor import Supervisor

_NOISE_THREADS = 2
#: After Ctrl-C, how long a trial in a thread has to log the replies that it is waiting for.
_STOPPING_SECONDS = 1
_ON_A_DEVICE = (Needs.DEVICE, Needs.INFERENCE)


def is_light(plan: Plan, resources: Resources) -> bool:
    """Whether the job trains nothing, names no cluster, and has at most one GPU to use."""
    has_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if has_ray or os.environ.get("RAY_ADDRESS") or any(fit.train for fit in plan.fits.values()):
        return False
    if not any(fit.needs in _ON_A_DEVICE for fit in plan.fits.values()):
        return True
    asked_for = resources.gpus_per_worker
    return resources.workers_per_trial == 1 and (asked_for == 0 or (asked_for or 0) <= _gpus() <= 1)


def compute(
    plan: Plan, trials: list[Trial], resources: Resources, store: Store, progress: Progress
) -> None:
    """As on Ray, a trial that fails is recorded, and the others go on."""
    on_device = any(trial.fit.needs in _ON_A_DEVICE for trial in trials)
    if gpu := on_device and resources.gpus_per_worker != 0 and _gpus() > 0:
        from raybench._training.device import check_gpu

        check_gpu()
    with sigterm_as_ctrl_c(), _ready(plan, trials, store) as worker:
        stage("Loading the models")
        _Sweep(trials, replace(worker, gpu=gpu), progress).run()


def compute_or_raise(plan: Plan, trials: list[Trial], store: Store) -> None:
    """One trial after another, on the caller's thread. The first error ends it."""

    def show(done: float, notes: list[str]) -> None:
        advance("Testing", done)
        for note in notes:
            warn(note)

    with _ready(plan, trials, store) as worker:
        for trial in trials:
            stage("Loading the model")
            run_trial(trial, worker, Supervisor(show))


@contextmanager
def _ready(plan: Plan, trials: list[Trial], store: Store) -> Iterator[Worker]:
    """Write the trials' shards, and give a worker for them."""
    shards, noises = shards_of(trials), trials[0].noises

    def is_built_in(shard: Shard) -> bool:
        noise = noises.get(shard.typos.name) if shard.typos else None
        return not (shard.defense or isinstance(noise, OwnNoise))

    # NumPy makes typos on several cores. The user's own code stays where Ctrl-C reaches it.
    with ThreadPoolExecutor(_NOISE_THREADS) as pool:
        built_in = [key for key in shards if is_built_in(plan.shards[key])]
        write_shards(store, plan, built_in, noises, pool.map)
    write_shards(store, plan, shards, noises)
    with TemporaryDirectory(prefix="raybench-", ignore_cleanup_errors=True) as scratch:
        yield Worker(store, Path(scratch))


def _gpus() -> int:
    import torch

    return int(torch.cuda.device_count())


class _Sweep:
    """Servers are all asked at once, and functions have a core each. Local models take turns."""

    def __init__(self, trials: list[Trial], worker: Worker, progress: Progress) -> None:
        self._trials, self._worker, self._progress = trials, worker, progress
        self._sharers = Counter(trial.fit.system.about.source for trial in trials)
        self._cores = threading.Semaphore(os.cpu_count() or 1)
        self._stop = threading.Event()
        self._full_disk: Exception | None = None

    def run(self) -> None:
        alone = len(self._trials) == 1
        in_turn = [trial for trial in self._trials if alone or trial.fit.needs in _ON_A_DEVICE]
        # Daemons, so that a function which hangs cannot keep the program from ending.
        threads = [
            threading.Thread(target=copy_context().run, args=[self._run, trial], daemon=True)
            for trial in self._trials
            if not alone and trial.fit.needs not in _ON_A_DEVICE
        ]
        for thread in threads:
            thread.start()
        try:
            for trial in in_turn:
                self._run(trial)
            for thread in threads:
                thread.join()
        finally:
            self._stop.set()
            for thread in threads:
                thread.join(_STOPPING_SECONDS / len(threads))
        if self._full_disk:
            raise self._full_disk

    def _run(self, trial: Trial) -> None:
        def show(done: float, notes: list[str]) -> None:
            self._progress.advanced(trial, done)
            for note in notes:
                self._progress.noted(trial, note)

        worker = replace(self._worker, sharers=self._sharers[trial.fit.system.about.source])
        cause = None
        try:
            with self._cores if trial.fit.needs is Needs.CORE else nullcontext():
                if not self._stop.is_set():
                    run_trial(trial, worker, Supervisor(show, stop=self._stop))
        except Exception as error:
            if is_full(error) and not is_the_users(error):
                self._full_disk = OSError(describe(error))
                self._stop.set()
            elif not self._stop.is_set():
                cause = describe(error)
                # The store may be the very thing that failed.
                with suppress(OSError):
                    worker.store.save_failure(trial.key, cause, traceback.format_exc())
        if not self._stop.is_set():
            self._progress.ended(trial, cause)
