"""Keys: a readable prefix, then a hash of canonical JSON."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

#: The metadata of a field that is recorded but changes no result. Every other field is hashed.
NOT_HASHED = {"hashed": False}
#: The metadata of a field whose own fields are hashed as if they were its parent's.
INLINE = {"inline": True}
#: Every request is a dict, and the test for a `Mapping` alone is slow.
_MAPPINGS = dict, Mapping
_JSON = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


@dataclass(frozen=True)
class Unresolved:
    """Stands in for the identity of something that has not been read. No stored key holds one."""

    name: str

    def __str__(self) -> str:
        return "not read yet"


def make_key(prefix: str, value: Any) -> str:
    """The prefix becomes part of a path, so it never holds a user's text."""
    text = _JSON.encode(_canonical(value))
    return f"{prefix}-{hashlib.sha256(text.encode()).hexdigest()[:20]}"


def request_key(request: Any) -> str:
    """What an answer log keeps a reply under."""
    return make_key("query", request)


def _canonical(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, _MAPPINGS):
        # Leaving out None lets a later version add an optional field and keep every key.
        return {name: _canonical(item) for name, item in value.items() if item is not None}
    if is_dataclass(value):
        return _canonical(_hashed_fields(value))
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _hashed_fields(instance: Any) -> dict[str, Any]:
    hashed: dict[str, Any] = {}
    for field in fields(instance):
        if field.metadata.get("inline"):
            hashed |= _canonical(getattr(instance, field.name))
        elif field.metadata.get("hashed", True):
            hashed[field.metadata.get("hashed as", field.name)] = getattr(instance, field.name)
    return hashed


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the contents of some files, whatever folder they are in."""
    total = hashlib.sha256()
    for path in paths:
        digest = hashlib.sha256()
        with path.open("rb", buffering=0) as file:
            # `hashlib.file_digest` clears a large buffer for each of a function's thousand modules.
            while block := file.read(2**18):
                digest.update(block)
        total.update(digest.digest())
    return total.hexdigest()
