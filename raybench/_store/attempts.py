"""Writing without locks: each attempt has a folder of its own, and publishes a manifest last."""

import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from raybench._store.files import Files
from raybench._store.integrity import SEAL, checksum, sealed, unsealed

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Attempt:
    """A published attempt."""

    path: str
    record: dict[str, Any]
    files: tuple[str, ...]
    #: In seconds since 1970.
    published: float
    #: Whether every file is still there, at the size that it was published with.
    whole: bool
    #: The files that are there at another size.
    cut_short: tuple[str, ...] = ()
    #: For the files that were copied in. Parquet files carry checksums of their own.
    checksums: Mapping[str, int] = field(default_factory=dict)
    #: The table of a score that a reader computed, and so did not store.
    unsaved: pa.Table | None = field(default=None, compare=False)
    #: Of a score: those of the user's own metrics, by the column that each adds to its table.
    joined: Mapping[str, "Attempt"] = field(default_factory=dict)


def new_attempt(folder: str) -> str:
    return f"{folder}/{uuid.uuid4().hex[:12]}"


@contextmanager
def attempting(files: Files, folder: str) -> Iterator[str]:
    """A new attempt's path. What it wrote is removed if it fails, so that a full disk recovers."""
    path = new_attempt(folder)
    try:
        yield path
    except Exception:
        with suppress(OSError):
            files.remove_folder(path)
        raise


def publish(
    files: Files, path: str, record: Mapping[str, Any], checksums: Mapping[str, int] | None = None
) -> Attempt:
    sizes, now, checksums = files.sizes(path), time.time(), checksums or {}
    manifest = {"record": record, "files": sizes, "checksums": checksums, "published": now}
    files.write_json(f"{path}/{MANIFEST}", sealed(manifest))
    return Attempt(path, dict(record), tuple(sorted(sizes)), now, whole=True, checksums=checksums)


def publish_files(
    files: Files, folder: str, sources: Mapping[str, Path], record: Mapping[str, Any]
) -> Attempt:
    """Copy local files into a new attempt, under the given names, and publish it."""
    with attempting(files, folder) as path:
        for name, source in sources.items():
            files.upload(source, f"{path}/{name}")
        checksums = {name: checksum(source) for name, source in sources.items()}
        return publish(files, path, record, checksums)


def published(files: Files, folder: str, recording: Collection[str] = ()) -> list[Attempt]:
    """A folder's attempts, the earliest first. A sound one's record has the keys `recording`."""
    sizes = files.sizes(folder)
    attempts = []
    for name, _, rest in (path.partition("/") for path in sizes):
        if rest == MANIFEST and (manifest := _manifest(files, f"{folder}/{name}", recording)):
            listed = manifest["files"]
            changed = [file for file in listed if sizes.get(f"{name}/{file}") != listed[file]]
            attempts.append(
                Attempt(
                    path=f"{folder}/{name}",
                    record=manifest["record"],
                    files=tuple(sorted(listed)),
                    published=manifest["published"],
                    whole=not changed,
                    cut_short=tuple(file for file in changed if f"{name}/{file}" in sizes),
                    checksums=manifest.get("checksums", {}),
                )
            )
    return sorted(attempts, key=lambda attempt: (attempt.published, attempt.path))


def _manifest(files: Files, path: str, recording: Collection[str]) -> dict[str, Any] | None:
    """None if it is damaged. One from before checksums is judged by the keys that it has."""
    match manifest := unsealed(stored := files.read_json(f"{path}/{MANIFEST}")):
        case {"record": dict(record), "files": dict(), "published": int() | float()}:
            return manifest if SEAL in stored or record.keys() >= {*recording} else None
    return None
