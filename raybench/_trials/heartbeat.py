"""Keeping the heartbeat of a run or a trial in the store, from a thread that delays nothing."""

import socket
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import psutil

from raybench._plan import Plan, Trial
from raybench._store import Hardware, Store
from raybench._store.heartbeats import Attempted, Beat, Heartbeats, Load, mean_losses
from raybench._systems.abilities import Steps
from raybench._systems.base import Needs
from raybench._systems.gpu_load import gpu_meter
from raybench._systems.worker import Worker

_BEAT_SECONDS = 3
#: Beyond this many, every other measure of the load is dropped.
_MOST_LOADS = 200


class _Beating(ABC):
    """Inside `with`, it saves a heartbeat every few seconds, and once more at the end."""

    def __init__(self, store: Store, key: str, *, writes: bool = True) -> None:
        self._heartbeats, self._key, self._writes = Heartbeats(store.files), key, writes
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        if self._writes:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._writes:
            self._stopped.set()
            self._thread.join()

    def _beat(self) -> None:
        node, started, ended = socket.gethostname(), time.time(), False
        while True:
            # If the store is out of reach, the work itself says so when it next needs it.
            with suppress(OSError):
                self._save(Beat(node=node, started=started, updated=time.time(), ended=ended))
            if ended:
                return
            ended = self._stopped.wait(_BEAT_SECONDS)

    @abstractmethod
    def _save(self, beat: Beat) -> None: ...


class RunHeart(_Beating):
    """The driver's, while it has trials to run."""

    def __init__(self, store: Store, plan: Plan, seconds_left: Callable[[], float | None]) -> None:
        super().__init__(store, plan.key)
        self._seconds_left = seconds_left

    def _save(self, beat: Beat) -> None:
        self._heartbeats.save_run(self._key, {**beat, "seconds_left": self._seconds_left()})


class Heart(_Beating):
    """Of one attempt. Only the leader among a trial's workers writes anything."""

    def __init__(self, store: Store, key: str, *, is_leader: bool) -> None:
        super().__init__(store, key, writes=is_leader)
        self._attempt = uuid.uuid4().hex[:12]
        self._heartbeat = Attempted(
            finished=False,
            device=None,
            cores=0,
            gpus=0,
            workload=[],
            phases={},
            step=0,
            steps=0,
            losses=[],
            loads=[],
        )
        self._process, self._has_saved = psutil.Process(), False
        self._gpu: Callable[[], tuple[float | None, float]] | None = None
        self._gpu_share = 1.0
        self._wants_losses = threading.Event()

    def begins(self, trial: Trial, worker: Worker) -> None:
        """Until the system is loaded, only this worker's share is known."""
        waits = trial.fit.needs is Needs.CONNECTION
        self._heartbeat["workload"], self._gpu_share = [*trial.workload], worker.gpu_share or 1
        self._heartbeat["cores"] = 0 if waits else worker.threads or 1
        self._heartbeat["gpus"] = self._gpu_share if worker.gpu and not waits else 0
        if trial.leg:
            self._heartbeat["candidate"] = trial.leg.candidate

    def runs_on(self, hardware: Hardware) -> None:
        heartbeat, workers = self._heartbeat, hardware["workers"]
        heartbeat["device"] = hardware["device"]
        heartbeat["cores"] = workers * (hardware["threads"] or heartbeat["cores"])
        heartbeat["gpus"] = workers * self._gpu_share if hardware["on_gpu"] else 0
        self._gpu = gpu_meter() if hardware["on_gpu"] else None

    @contextmanager
    def timing(self, phase: str, work: float) -> Iterator[None]:
        """Forecasts take their speeds from this. A phase that fails is not recorded."""
        started = time.time()
        yield
        self._heartbeat["phases"] = self._heartbeat["phases"] | {
            phase: (work, time.time() - started)
        }

    def finished(self) -> None:
        self._heartbeat["finished"] = True

    def stepped(self, steps: Steps, step: int) -> None:
        """Reading the losses waits for a GPU, so it is done only once for each beat."""
        self._heartbeat["step"], self._heartbeat["steps"] = step, steps.steps
        if self._wants_losses.is_set() or step == steps.steps:
            self._wants_losses.clear()
            self._heartbeat["losses"] = mean_losses(steps.losses, steps.steps)

    def _save(self, beat: Beat) -> None:
        # psutil gives the load since its last call.
        cpu_percent = self._process.cpu_percent()
        if self._has_saved and not beat["ended"]:
            self._measure(cpu_percent)
        self._has_saved = True
        self._wants_losses.set()
        self._heartbeats.save(self._key, self._attempt, {**beat, **self._heartbeat})

    def _measure(self, cpu_percent: float) -> None:
        loads, memory = self._heartbeat["loads"], self._process.memory_info().rss / 1e6
        gpu = self._gpu() if self._gpu else ()
        loads.append(Load(time.time(), cpu_percent, round(memory), *gpu))
        if len(loads) > _MOST_LOADS:
            del loads[1:-1:2]
