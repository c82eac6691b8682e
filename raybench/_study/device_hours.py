"""Forecasting the device time of trials, from the speeds that the store's heartbeats have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from raybench._plan import Trial
from raybench._store import Store
from raybench._store.heartbeats import Heartbeat, Heartbeats

#: Only so many of the latest attempts are read.
_MOST_ATTEMPTS = 1000
#: What is assumed with nothing measured, in floating-point operations a second.
ASSUMED_FLOPS = {"core": 200e9, "GPU": 20e12}
#: A weight has four bytes, and takes two operations for each token.
_OPERATIONS_A_UNIT_OF_WORK = 2 / 4
_SECONDS_TO_LOAD = 1
#: The factor that a forecast may be out by, given how many parts of `Trial.workload` its speed was
#: measured with: the model and the task, only the model, or neither.
_FACTORS = {2: 1.5, 1: 2, 0: 3}
_FACTOR_IF_ASSUMED = 4


@dataclass(frozen=True)
class DeviceHours:
    #: `core` or `GPU`.
    unit: str
    #: None where the speed is assumed.
    device: str | None
    #: How many attempts on that device it rests on.
    measured: int
    low: float
    high: float


def device_hours(trials: Sequence[Trial], store: Store, units: Sequence[str]) -> list[DeviceHours]:
    """One forecast for each kind of device that the store has measured, or else an assumed one."""
    finished: dict[str, dict[str | None, list[Heartbeat]]] = {unit: {} for unit in ASSUMED_FLOPS}
    for attempt in Heartbeats(store.files).latest(_MOST_ATTEMPTS):
        if attempt["finished"] and attempt["device"] and attempt["phases"]:
            by_device = finished["GPU" if attempt["gpus"] else "core"]
            by_device.setdefault(attempt["device"], []).append(attempt)
    forecasts = []
    for unit in units:
        for device, attempts in (finished[unit] or {None: []}).items():
            parts = list(_seconds(trials, unit, attempts))
            low = sum(seconds / factor for seconds, factor in parts) / 3600
            high = sum(seconds * factor for seconds, factor in parts) / 3600
            forecasts.append(DeviceHours(unit, device, len(attempts), low, high))
    return forecasts


def _seconds(
    trials: Sequence[Trial], unit: str, attempts: list[Heartbeat]
) -> Iterator[tuple[float, float]]:
    """The device-seconds of each part of the work, and the factor that they may be out by."""
    by_workload: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        by_workload.setdefault(trial.workload, []).append(trial)
    for workload, alike in by_workload.items():
        work = {
            "training": sum(trial.training for trial in alike),
            "testing": sum(trial.testing for trial in alike),
        }
        for phase, amount in work.items():
            closest, factor = _closest(workload, [a for a in attempts if _work(a, phase)])
            if closest:
                spent = sum(_held(attempt) * attempt["phases"][phase][1] for attempt in closest)
                yield amount * spent / sum(_work(attempt, phase) for attempt in closest), factor
            else:
                yield amount * _OPERATIONS_A_UNIT_OF_WORK / ASSUMED_FLOPS[unit], factor
        # A worker's first trial also imports libraries and fetches the model, which later ones
        # are spared. So the quickest counts, and one attempt alone says nothing.
        closest, factor = _closest(workload, attempts)
        loading = min(map(_loading_and_saving, closest)) if closest[1:] else _SECONDS_TO_LOAD
        yield len(alike) * loading, factor


def _closest(workload: tuple[str, ...], attempts: list[Heartbeat]) -> tuple[list[Heartbeat], float]:
    for parts, factor in _FACTORS.items():
        wanted = list(workload[:parts])
        if found := [attempt for attempt in attempts if attempt["workload"][:parts] == wanted]:
            return found, factor
    return [], _FACTOR_IF_ASSUMED


def _work(attempt: Heartbeat, phase: str) -> float:
    return attempt["phases"].get(phase, (0, 0))[0]


def _held(attempt: Heartbeat) -> float:
    return attempt["gpus"] or attempt["cores"]


def _loading_and_saving(attempt: Heartbeat) -> float:
    timed = sum(seconds for _, seconds in attempt["phases"].values())
    return _held(attempt) * (attempt["updated"] - attempt["started"] - timed)
