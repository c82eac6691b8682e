"""One interface to a folder or a URI. Paths are relative to its root, with forward slashes."""

import json
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from raybench._errors import InputError

T = TypeVar("T")

_REOPENINGS = 2
_DOWNLOAD_BLOCK = 2**24


class Files:
    def __init__(self, location: str | os.PathLike[str], is_writable: bool = True) -> None:
        location, self.is_writable = os.fspath(location), is_writable
        if "://" not in location:
            self._fs, self._root = fs.LocalFileSystem(), str(Path(location).expanduser().resolve())
        else:
            try:
                self._fs, self._root = fs.FileSystem.from_uri(location.rstrip("/"))
            except (pa.ArrowException, OSError) as error:
                raise InputError(
                    f"Cannot open the store {location}: {error}. "
                    "Give a folder, or a URI such as s3://bucket/prefix."
                ) from None
        #: The root on this machine's disk, or None for a remote store.
        self.folder = Path(self._root) if isinstance(self._fs, fs.LocalFileSystem) else None
        self.location = self._root if self.folder else location.rstrip("/")

    def __reduce__(self) -> tuple[Any, ...]:
        # Each node opens the store with its own credentials.
        return Files, (self.location, self.is_writable)

    def locate(self, path: str) -> str:
        """A path or a URI to show to people, without any credentials or options."""
        scheme = "" if self.folder else self.location.partition("://")[0] + "://"
        return f"{scheme}{self._root}/{path}".rstrip("/")

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of every file below a folder, by its path within that folder."""
        return {path: info.size for path, info in self.below(folder).items()}

    def modified(self, folder: str) -> dict[str, float]:
        """When each file below a folder was last written, in seconds since 1970."""
        return {path: info.mtime_ns / 1e9 for path, info in self.below(folder).items()}

    def read_json(self, path: str) -> Any:
        """None if the file is missing or half-written."""
        try:
            return self._read(path, lambda file: json.loads(file.read()))
        except (FileNotFoundError, ValueError):
            return None

    def read_bytes(self, path: str, start: int = 0) -> bytes:
        return self._read(path, lambda file: bytes(file.read_at(file.size() - start, start)))

    def append_bytes(self, path: str, content: bytes) -> None:
        """Only a folder can do this."""
        with self._fs.open_append_stream(self._writable(path)) as stream:
            stream.write(content)

    def write_json(self, path: str, value: Any) -> None:
        self.write_bytes(path, json.dumps(value, allow_nan=False).encode())

    def write_bytes(self, path: str, content: bytes) -> None:
        """Readers see the old file or the new one. An object store does that by itself."""
        draft = f"{path}.{uuid.uuid4().hex}" if self.folder else path
        try:
            with self._fs.open_output_stream(self._writable(draft)) as stream:
                stream.write(content)
        except OSError:
            if draft != path:
                self.remove_file(draft)
            raise
        if draft != path:
            self._fs.move(self._full(draft), self._full(path))

    def read_table(self, path: str) -> pa.Table:
        """Raises ValueError if the file is damaged, and OSError only if it cannot be fetched."""
        content = pa.BufferReader(self._read(path, pa.NativeFile.read_buffer))
        try:
            return pq.ParquetFile(content, page_checksum_verification=True).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.locate(path)} is damaged: {error}") from None

    def write_table(self, path: str, table: pa.Table) -> None:
        pq.write_table(table, self._writable(path), filesystem=self._fs, write_page_checksum=True)

    def upload(self, source: Path, path: str) -> None:
        fs.copy_files(str(source), self._writable(path), destination_filesystem=self._fs)

    def download(self, path: str, target: Path) -> None:
        def copy(file: pa.NativeFile) -> None:
            with target.open("wb") as output:
                shutil.copyfileobj(file, output, _DOWNLOAD_BLOCK)

        target.parent.mkdir(parents=True, exist_ok=True)
        self._read(path, copy)

    def remove_file(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_file(self._changeable(path))

    def remove_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_dir(self._changeable(folder))

    def below(self, folder: str) -> dict[str, fs.FileInfo]:
        base = self._full(folder)
        found = self._fs.get_file_info(fs.FileSelector(base, allow_not_found=True, recursive=True))
        return {info.path[len(base) + 1 :]: info for info in found if info.is_file}

    def _read(self, path: str, take: Callable[[pa.NativeFile], T]) -> T:
        """An object store gives a file's size when it is opened, and its bytes later.

        If another run removes or replaces the file in between, the read fails or is cut short.
        Opening it again then raises FileNotFoundError, or finds the new file.
        """
        for _ in range(_REOPENINGS):
            with self._fs.open_input_file(self._full(path)) as file, suppress(OSError, ValueError):
                return take(file)
        with self._fs.open_input_file(self._full(path)) as file:
            return take(file)

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"

    def _changeable(self, path: str) -> str:
        assert self.is_writable, f"{path} cannot change, as the store was opened only to read"
        return self._full(path)

    def _writable(self, path: str) -> str:
        full = self._changeable(path)
        if self.folder:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return full
