"""Keeping a running trial's heartbeat in the store, from a thread, so that it delays nothing."""

import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import psutil

from raybench._store import Hardware, Store
from raybench._store.heartbeats import Heartbeat, Heartbeats, Load, mean_losses
from raybench._systems.abilities import Steps
from raybench._systems.gpu_load import gpu_meter

_BEAT_SECONDS = 3
#: Beyond this many, every other measure of the load is dropped.
_MOST_LOADS = 200


class Heart:
    """Of one attempt. Only the leader among a trial's workers writes anything."""

    def __init__(self, store: Store, key: str, *, is_leader: bool) -> None:
        self._heartbeats, self._key, self._is_leader = Heartbeats(store.files), key, is_leader
        self._attempt, now = uuid.uuid4().hex[:12], time.time()
        self._heartbeat = Heartbeat(
            node=socket.gethostname(),
            device=None,
            started=now,
            updated=now,
            ended=False,
            step=0,
            steps=0,
            losses=[],
            loads=[],
        )
        self._process = psutil.Process()
        self._gpu: Callable[[], tuple[float | None, float]] | None = None
        self._wants_losses, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        if self._is_leader:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_leader:
            self._stopped.set()
            self._thread.join()

    def runs_on(self, hardware: Hardware) -> None:
        self._heartbeat["device"] = hardware["device"]
        self._gpu = gpu_meter() if hardware["on_gpu"] else None

    def stepped(self, steps: Steps, step: int) -> None:
        """Reading the losses waits for a GPU, so it is done only once for each beat."""
        self._heartbeat["step"], self._heartbeat["steps"] = step, steps.steps
        if self._wants_losses.is_set() or step == steps.steps:
            self._wants_losses.clear()
            self._heartbeat["losses"] = mean_losses(steps.losses, steps.steps)

    def _beat(self) -> None:
        # psutil gives the load since its last call.
        self._process.cpu_percent()
        self._save()
        while not self._stopped.wait(_BEAT_SECONDS):
            self._measure()
            self._save()
        self._heartbeat["ended"] = True
        self._save()

    def _measure(self) -> None:
        loads, memory = self._heartbeat["loads"], self._process.memory_info().rss / 1e6
        gpu = self._gpu() if self._gpu else ()
        loads.append(Load(time.time(), self._process.cpu_percent(), round(memory), *gpu))
        if len(loads) > _MOST_LOADS:
            del loads[1:-1:2]

    def _save(self) -> None:
        self._heartbeat["updated"] = time.time()
        # If the store is out of reach, the trial itself says so when it next needs it.
        with suppress(OSError):
            self._heartbeats.save(self._key, self._attempt, self._heartbeat)
        self._wants_losses.set()
