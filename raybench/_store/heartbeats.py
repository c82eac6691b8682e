"""The live record of each attempt at a trial. Its worker rewrites it every few seconds."""

import time
from typing import NamedTuple, TypedDict

from raybench._store.files import Files

_FOLDER = "heartbeats"
#: An attempt that has written nothing for this long has lost its worker.
SILENT_SECONDS = 60


class Load(NamedTuple):
    """What a worker used at one moment. The processor's load is 100 for each busy core."""

    time: float
    cpu_percent: float
    memory_megabytes: float
    gpu_percent: float | None = None
    gpu_memory_megabytes: float | None = None


class Heartbeat(TypedDict):
    #: The host's name, and the device once the system is loaded.
    node: str
    device: str | None
    #: In seconds since 1970.
    started: float
    updated: float
    #: Whether the worker itself saw the attempt end, in success or not.
    ended: bool
    #: The training steps that are done, and their total. Both are 0 if nothing trains.
    step: int
    steps: int
    #: `mean_losses` so far, those of the checkpoint that it went on from included.
    losses: list[tuple[int, float]]
    #: Each has the fields of `Load`.
    loads: list[Load]


def is_running(heartbeat: Heartbeat) -> bool:
    return not heartbeat["ended"] and time.time() < heartbeat["updated"] + SILENT_SECONDS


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

    def save(self, key: str, attempt: str, heartbeat: Heartbeat) -> None:
        self._files.write_json(f"{_FOLDER}/{key}/{attempt}.json", heartbeat)

    def of(self, key: str) -> list[Heartbeat]:
        """One for each attempt at a fit's trial, the earliest first."""
        names = (name for name in self._files.sizes(f"{_FOLDER}/{key}") if name.endswith(".json"))
        found = (self._files.read_json(f"{_FOLDER}/{key}/{name}") for name in names)
        return sorted(filter(None, found), key=lambda heartbeat: heartbeat["started"])

    def sizes(self) -> dict[str, int]:
        """The bytes of each fit's heartbeats, by its key. One listing shows which have grown."""
        sizes: dict[str, int] = {}
        for name, size in self._files.sizes(_FOLDER).items():
            key = name.partition("/")[0]
            sizes[key] = sizes.get(key, 0) + size
        return sizes
