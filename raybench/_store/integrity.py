"""Finding stored files whose content has changed."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_BLOCK = 2**20
SEAL = "crc32"


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            total = zlib.crc32(block, total)
    return total


def is_intact(path: Path, expected: int | None) -> bool:
    """Without a checksum, only zeroed files show: none starts with eight zero bytes."""
    if expected is not None:
        return checksum(path) == expected
    with path.open("rb") as file:
        return file.read(8) != bytes(8)


def sealed(document: Mapping[str, Any]) -> dict[str, Any]:
    """With a checksum, which shows damage that leaves it valid JSON."""
    return {**document, SEAL: zlib.crc32(json.dumps(document).encode())}


def unsealed(document: Any) -> dict[str, Any] | None:
    """None if it is damaged. One from before checksums is taken as it is."""
    if not isinstance(document, dict):
        return None
    content = {key: value for key, value in document.items() if key != SEAL}
    return content if SEAL not in document or sealed(content) == document else None
