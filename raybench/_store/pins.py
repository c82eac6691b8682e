"""Pins: what each name in a job stood for, kept so that the job does not drift."""

from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from raybench import __version__
from raybench._errors import InputError
from raybench._keys import digest_files
from raybench._store.store import Store

T = TypeVar("T")


class Purpose(Enum):
    """Why a job's names are being resolved."""

    #: Reads everything.
    RUN = auto()
    #: Takes the catalogue's entries on trust, and so needs no network for them.
    PLAN = auto()
    #: Never asks the Hub or a server or runs a user's code, and does without absent files.
    READ = auto()


class Pins:
    """The pins of one job. New ones reach the store only through `save`."""

    def __init__(self, store: Store, job_name: str, purpose: Purpose) -> None:
        #: Part of the key of a local path's pin, since another job may mean another file by it.
        self.job_name = job_name
        self.purpose, self.has_store, self.store = purpose, store.exists(), store
        self._new: dict[str, dict[str, Any]] = {}
        self._fingerprints: dict[tuple[Path, ...], str] = {}

    def get(self, key: str, fingerprint: str | None = None) -> Any:
        """The pinned facts, unless the fingerprint of local files shows that they may not hold."""
        pin = self._new.get(key) or (self.store.pin(key) if self.has_store else None)
        if not pin or (fingerprint and fingerprint != pin["fingerprint"]):
            return None
        # A later version may correct how a file is read.
        outdated = fingerprint and pin["version"] != __version__
        return None if outdated and self.purpose is not Purpose.READ else pin["facts"]

    def get_as(self, kind: type[T], key: str, fingerprint: str | None = None) -> T | None:
        """The same, as a dataclass. Facts that do not make one are damaged, and so missing."""
        try:
            return TypeAdapter(kind).validate_python(self.get(key, fingerprint))
        except ValidationError:
            return None

    def is_from_an_earlier_version(self, key: str) -> bool:
        """Such a version may have read the same files in another way."""
        pin = self._new.get(key) or self.store.pin(key)
        return bool(pin["version"] != __version__)

    def add(self, key: str, facts: Any, fingerprint: str | None = None) -> None:
        self._new[key] = {"fingerprint": fingerprint, "version": __version__, "facts": facts}

    def fingerprint(self, paths: Sequence[Path]) -> str:
        """A digest of some local files, which are read once however often the job names them."""
        if (key := tuple(paths)) not in self._fingerprints:
            try:
                self._fingerprints[key] = digest_files(paths)
            except OSError as error:
                raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        return self._fingerprints[key]

    def save(self) -> None:
        for key, pin in self._new.items():
            self.store.save_pin(key, pin)
