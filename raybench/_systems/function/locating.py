"""Finding the file that holds a function, without running any of the user's code."""

import re
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from raybench._schema import locate
from raybench._systems.worker import LocalFiles, Worker

_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(.+\.py|{_DOTTED}):{_DOTTED}")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def is_file(place: str) -> bool:
    return place.endswith(".py")


def module(place: str) -> str:
    return Path(place).stem if is_file(place) else place


def find(place: str, folder: Path) -> Path | None:
    """The file of `file.py` or `package.module`, for a job that lies in `folder`."""
    if is_file(place):
        return file if (file := locate(folder, place)).is_file() else None
    # `find_spec` on a dotted name would import the packages above the module.
    top, *inner = place.split(".")
    spec = PathFinder.find_spec(top, [str(folder)])
    with suppress(ValueError):
        spec = spec or find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, [*(spec.submodule_search_locations or ())])
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def job_folders(folder: Path, working_folder: Path) -> list[Path]:
    """Where a node may have the job's folder: where the driver does, or in Ray's copy of it."""
    if not folder.is_relative_to(working_folder):
        return [folder]
    # `ray job submit` unpacks the working directory on each node, and puts it on `sys.path`.
    return [folder, *(Path(entry, folder.relative_to(working_folder)) for entry in sys.path)]


def on_this_node(
    place: str, folders: list[Path], local: LocalFiles, worker: Worker
) -> tuple[Path, Path]:
    """The function's file as it was planned, and the folder to run it in."""
    found = [(file, folder) for folder in folders if (file := find(place, folder))]
    for file, folder in found:
        if local.are_in(file.parent):
            return file, folder
    if found:
        raise local.changed()
    # Without the job's folder, a function that needs no other file still works.
    copy = worker.copy_of(local)
    return copy / local.names[0], copy
