"""Finding stored files whose content has changed."""

import zlib
from pathlib import Path

_BLOCK = 2**20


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
