"""The live record of a run, and of each attempt at a trial, rewritten every few seconds."""

import time
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, NotRequired, TypedDict

from raybench._store.files import Files

_FOLDER = "heartbeats"
#: An attempt that has written nothing for this long has lost its worker.
SILENT_SECONDS = 60
#: An object store answers slowly, but many requests at once.
_READERS = 64


class Load(NamedTuple):
    """What a worker used at one moment. The processor's load is 100 for each busy core."""

    time: float
    cpu_percent: float
    memory_megabytes: float
    gpu_percent: float | None = None
    gpu_memory_megabytes: float | None = None


class Beat(TypedDict):
    #: The host's name.
    node: str
    #: In seconds since 1970.
    started: float
    updated: float
    #: Whether its writer saw the work end, in success or not.
    ended: bool


class RunHeartbeat(Beat):
    """The driver's. It tells a run that waits for nodes from one that was killed."""

    seconds_left: float | None


class Attempted(TypedDict):
    """What an attempt holds, and what it has done."""

    #: Whether it ended in success.
    finished: bool
    #: Known once the system is loaded.
    device: str | None
    #: What its workers hold together.
    cores: float
    gpus: float
    #: `Trial.workload`, and the work and the seconds of each phase that it has completed.
    workload: list[str]
    phases: dict[str, tuple[float, float]]
    #: The training steps that are done, and their total. Both are 0 if nothing trains.
    step: int
    steps: int
    #: `mean_losses` so far, those of the checkpoint that it went on from included.
    losses: list[tuple[int, float]]
    #: Each has the fields of `Load`.
    loads: list[Load]
    #: Only where it runs one leg of a search among recipes.
    candidate: NotRequired[int]


class Heartbeat(Beat, Attempted):
    pass


def is_running(heartbeat: Beat) -> bool:
    return not heartbeat["ended"] and time.time() < heartbeat["updated"] + SILENT_SECONDS


def count_tries(heartbeats: list[Heartbeat]) -> int:
    """How often a fit was started. The legs of its search count only where they were cut off."""
    legs = [beat for beat in heartbeats if "candidate" in beat]
    lost = sum(not (leg["finished"] or is_running(leg)) for leg in legs)
    return max(len(heartbeats) - len(legs), bool(legs)) + lost


def mean_losses(losses: list[float], steps: int) -> list[tuple[int, float]]:
    """At most 500 points for a fit of so many steps: each window's last step, and its mean loss.

    A window counts only once it is whole, so the points do not change as training goes on.
    """
    width, points = steps // 500 + 1, []
    for start in range(0, len(losses), width):
        window = losses[start : start + width]
        if (end := start + len(window)) == steps or len(window) == width:
            points.append((end, sum(window) / len(window)))
    return points


class Heartbeats:
    def __init__(self, files: Files) -> None:
        self._files = files
        #: By their names: those that have ended, and so cannot change.
        self._ended: dict[str, Heartbeat] = {}

    def save_run(self, plan: str, heartbeat: RunHeartbeat) -> None:
        self._files.write_json(f"runs/{plan}.json", heartbeat)

    def of_run(self, plan: str) -> RunHeartbeat | None:
        """Of the driver that last wrote for the plan with this key."""
        heartbeat: RunHeartbeat | None = self._files.read_json(f"runs/{plan}.json")
        return heartbeat

    def save(self, key: str, attempt: str, heartbeat: Heartbeat) -> None:
        self._files.write_json(f"{_FOLDER}/{key}/{attempt}.json", heartbeat)

    def of(self, key: str) -> list[Heartbeat]:
        """One for each attempt at a fit's trial, the earliest first."""
        names = [f"{key}/{name}" for name in self._files.sizes(f"{_FOLDER}/{key}")]
        return self._by_fit(names).get(key, [])

    def by_fit(self, keys: Container[str]) -> dict[str, list[Heartbeat]]:
        """As `of` for each key, from one listing."""
        names = self._files.sizes(_FOLDER)
        return self._by_fit([name for name in names if name.partition("/")[0] in keys])

    def latest(self, count: int) -> list[Heartbeat]:
        """Of all the fits in the store."""
        modified = self._files.modified(_FOLDER)
        found = self._by_fit(sorted(modified, key=modified.__getitem__)[-count:])
        return [heartbeat for of_fit in found.values() for heartbeat in of_fit]

    def sizes(self) -> dict[str, int]:
        """The bytes of each fit's heartbeats, by its key. One listing shows which have grown."""
        sizes: dict[str, int] = {}
        for name, size in self._files.sizes(_FOLDER).items():
            key = name.partition("/")[0]
            sizes[key] = sizes.get(key, 0) + size
        return sizes

    def _by_fit(self, names: list[str]) -> dict[str, list[Heartbeat]]:
        with ThreadPoolExecutor(_READERS) as pool:
            read = zip(names, pool.map(self._read, names), strict=True)
            found = {name: heartbeat for name, heartbeat in read if heartbeat}
        grouped: dict[str, list[Heartbeat]] = {}
        for name in sorted(found, key=lambda name: found[name]["started"]):
            grouped.setdefault(name.partition("/")[0], []).append(found[name])
        return grouped

    def _read(self, name: str) -> Heartbeat | None:
        if name in self._ended or not name.endswith(".json"):
            return self._ended.get(name)
        heartbeat: Heartbeat | None = self._files.read_json(f"{_FOLDER}/{name}")
        if heartbeat and heartbeat["ended"]:
            self._ended[name] = heartbeat
        return heartbeat
