"""A run's folder on each node. One that a stopped run left behind is removed by the next."""

import fcntl
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

#: Each process that uses a folder holds a shared lock on this file, which ends with the process.
_IN_USE = ".in-use"
_held: dict[Path, IO[bytes]] = {}


def scratch_folder(name: str) -> Path:
    folder = Path(tempfile.gettempdir(), name)
    # Another run may remove the folder just before it is locked.
    while folder not in _held or not (folder / _IN_USE).exists():
        remove_abandoned(but=folder)
        folder.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileNotFoundError):
            _held[folder] = lock = (folder / _IN_USE).open("ab")
            fcntl.flock(lock, fcntl.LOCK_SH)
    return folder


def remove_scratch(name: str) -> None:
    folder = Path(tempfile.gettempdir(), name)
    shutil.rmtree(folder, ignore_errors=True)
    if lock := _held.pop(folder, None):
        lock.close()
    remove_abandoned()


def remove_abandoned(but: Path | None = None) -> None:
    """A folder holds only copies, so a run that comes back to this node loses nothing."""
    for file in Path(tempfile.gettempdir()).glob(f"raybench-*/{_IN_USE}"):
        # It is in use, another user's, or gone.
        with suppress(OSError), file.open("rb") as lock:
            if file.parent != but:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(file.parent)
