"""Commands that raybench prints for its user to paste."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from raybench._store import Store


@dataclass(frozen=True)
class Command:
    name: str
    job_file: str
    options: Mapping[str, str]
    store: Store

    def __str__(self) -> str:
        """For the terminal, whose folder and variables are those of the command that just ran."""
        is_the_default = str(self.store) == str(Store())
        store = "" if is_the_default else shlex.quote(self.store.as_given)
        return self._line(shlex.quote(self.job_file), store)

    @property
    def from_anywhere(self) -> str:
        """For a page, which is read later. It names the store, and runs in any folder."""
        folder = self.store.files.folder
        store = _quoted(folder) if folder else shlex.quote(str(self.store))
        return self._line(_quoted(located(self.job_file, self.store)), store)

    def _line(self, job: str, store: str) -> str:
        options = map(shlex.quote, chain.from_iterable(self.options.items()))
        return " ".join(
            ["raybench", self.name, job, *options, *(["--store", store] if store else [])]
        )


def located(job_file: str, store: Store) -> Path:
    """With a remote store the job may run on a cluster, whose folders the reader does not have."""
    return Path(job_file).absolute() if store.files.folder else Path(job_file)


def _quoted(path: Path) -> str:
    """A page is shared, so it leaves out the name of the user's home."""
    if path.is_relative_to(home := Path.home()) and home not in (path, Path("/")):
        return f"~/{shlex.quote(str(path.relative_to(home)))}"
    return shlex.quote(str(path))
