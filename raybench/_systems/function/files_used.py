"""The files that a function imported or opened, as facts for its answer log.

A file is named so that another checkout or machine gives it the same name: from the job's folder,
or from the folder of installed packages, or else by its whole path.
"""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from raybench._keys import digest_files
from raybench._store import Facts, changed_facts
from raybench._systems.helpers import INSTALLED


class FilesUsed:
    def __init__(self, folder: Path) -> None:
        self._folder, self._started = folder.resolve(), time.time()
        #: Each file's digest. None for one that the function writes, such as a cache or a log.
        self.facts: dict[str, str | None] = {}
        self._times: dict[str, float] = {}

    def note(self, opened: Mapping[str, bool]) -> None:
        """`opened` says for each absolute path whether it was opened for writing."""
        for path, is_written in ((Path(name), flag) for name, flag in opened.items()):
            name = self._name(path)
            with suppress(OSError):
                if not path.is_file() or self.facts.get(name, "") is None:
                    continue
                changed = path.stat().st_ctime
                # A file that is newer than the process was made by code that Python cannot see.
                if is_written or (name not in self.facts and changed > self._started):
                    self.facts[name] = None
                elif changed != self._times.get(name):
                    self.facts[name], self._times[name] = digest_files([path]), changed

    def changed_since(self, before: Facts) -> list[str]:
        """The names of the files that differ, are gone or are new. One may move without harm."""
        known, present = set(before.values()), set(self.facts.values())
        # The function may open these only for other inputs than it has had this time.
        unopened = [
            name
            for name, digest in before.items()
            if digest and name not in self.facts and digest not in present
        ]
        on_disk = {name: self._digest(name) for name in unopened}
        gone = [name for name, digest in on_disk.items() if digest is None]
        new = [
            name
            for name, digest in self.facts.items()
            if before and digest and name not in before and digest not in known
        ]
        # What a library imports varies from call to call, and from machine to machine.
        own = [name for name in (*gone, *new) if not name.startswith(INSTALLED)]
        return [*changed_facts(before, self.facts | on_disk), *own]

    def _name(self, path: Path) -> str:
        for at, part in enumerate(path.parts):
            if part in INSTALLED:
                return Path(*path.parts[at:]).as_posix()
        inside = path.is_relative_to(self._folder)
        return (path.relative_to(self._folder) if inside else path).as_posix()

    def _digest(self, name: str) -> str | None:
        roots = [Path(entry).parent for entry in sys.path if entry.endswith(INSTALLED)]
        for root in roots if name.startswith(INSTALLED) else [self._folder]:
            with suppress(OSError):
                return digest_files([root / name])
        return None
