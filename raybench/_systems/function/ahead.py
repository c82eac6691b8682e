"""Importing a function early, on another core, while an audit imports and reads its data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raybench._systems.function import locating
from raybench._systems.function.calling import CallInSubprocess

#: By what they import: the function's place and attribute, its folder, and its file's time.
_started: dict[tuple[str, str, Path, int], CallInSubprocess] = {}


@contextmanager
def importing_ahead(reference: str, folder: Path) -> Iterator[None]:
    """A function that is missing or broken is reported when the audit comes to it."""
    place, _, attribute = reference.rpartition(":")
    if not (file := locating.find(place, folder)):
        yield
        return
    if (key := (place, attribute, folder, file.stat().st_ctime_ns)) not in _started:
        _started[key] = CallInSubprocess(file, locating.module(place), attribute, folder)
    try:
        yield
    finally:
        if unused := _started.pop(key, None):
            unused.close()


def take(place: str, attribute: str, folder: Path, file: Path) -> CallInSubprocess | None:
    """The process that was started for this function, unless its file has been edited since."""
    return _started.pop((place, attribute, folder, file.stat().st_ctime_ns), None)
