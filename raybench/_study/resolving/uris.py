"""Inputs that a job names by URI. Each is copied to where `locate` points, and read from there."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pyarrow import fs
from pydantic import BaseModel

from raybench._activity import stage
from raybench._errors import InputError
from raybench._job import Job
from raybench._keys import make_key
from raybench._schema import is_uri, locate
from raybench._secrets import redact
from raybench._store import Pins, Purpose
from raybench._systems.pretrained import files as model_files

_MODEL = "path"
_KEYS_OF_FILES = {
    *("train", "test", "corpus", "qrels", "typed", "answers", "dictionary", "hub", "reviewed"),
    *(_MODEL, "validation", "tools", "profile", "protect", "words", "layout"),
}


def fetch_inputs(job: Job, pins: Pins) -> None:
    """To read results, only what has changed since the job's last run is downloaded.

    Any other input may stay absent, and is then taken to be as it was in that run.
    """
    for key, uri in dict.fromkeys(_uris(job)):
        copy, pin = _Copy(uri), make_key("uri", [redact(uri), pins.job_name])
        try:
            source = _Source(uri, is_a_model=key == _MODEL)
            if pins.purpose is not Purpose.READ or pins.get(pin) not in (None, source.version):
                copy.update(source)
                pins.add(pin, source.version)
            elif copy.version != source.version:
                copy.remove()
        except (OSError, pa.ArrowException) as error:
            if pins.purpose is not Purpose.READ:
                raise InputError(
                    f"Cannot read {uri}: {error}. Check the URI, and the credentials for it."
                ) from None
            if copy.version != pins.get(pin):
                copy.remove()


def _uris(section: Any) -> Iterator[tuple[str, str]]:
    """Each with the key that it is given under."""
    for key, value in section:
        if key in _KEYS_OF_FILES and isinstance(value, str) and is_uri(value):
            yield key, value
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, BaseModel):
                yield from _uris(inner)


class _Source:
    """A file or a folder, as its file system lists it now."""

    def __init__(self, uri: str, *, is_a_model: bool) -> None:
        self.system, root = fs.FileSystem.from_uri(uri)
        found = [self.system.get_file_info(root := root.rstrip("/"))]
        if found[0].type == fs.FileType.Directory:
            found = self.system.get_file_info(fs.FileSelector(root, recursive=True))
        #: By their paths from the root. A single file's is empty.
        self.files = {info.path[len(root) + 1 :]: info for info in found if info.is_file}
        # A trainer's folder also holds checkpoints and the optimiser's state.
        if is_a_model and (needed := model_files.needed(self.files, model_files.MODULES)):
            self.files = {name: self.files[name] for name in needed}
        if not self.files:
            raise FileNotFoundError("there is no file there")
        listed = {name: [info.size, info.mtime_ns] for name, info in self.files.items()}
        self.version = make_key("version", listed)


class _Copy:
    def __init__(self, uri: str) -> None:
        self._uri, self._path = uri, locate(Path(), uri)
        self._folder = self._path.parent

    @property
    def version(self) -> str | None:
        """An empty file beside the copy has it as its name."""
        return next((path.name[1:] for path in self._folder.glob(".version-*")), None)

    def update(self, source: _Source) -> None:
        if self.version == source.version and self._path.exists():
            return
        stage(f"Fetching {redact(self._uri)}")
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder.parent) as staging:
            draft = Path(staging, "draft")
            for name, info in source.files.items():
                if ".." in Path(name).parts or Path(name).is_absolute():
                    raise OSError(f"the name {name!r} leads out of the folder")
                (target := draft / self._path.name / name).parent.mkdir(parents=True, exist_ok=True)
                fs.copy_files(info.path, str(target), source_filesystem=source.system)
            (draft / f".{source.version}").touch()
            if self.version != source.version or not self._path.exists():
                self.remove()
                # This fails only if another run's copy came first.
                with suppress(OSError):
                    draft.rename(self._folder)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
