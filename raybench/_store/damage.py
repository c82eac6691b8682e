"""Finding stored files whose content has changed, and telling a full disk from other faults."""

import errno
import re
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
    """The first release kept no checksums. No file that it wrote starts with eight zero bytes."""
    if expected is not None:
        return checksum(path) == expected
    with path.open("rb") as file:
        return file.read(8) != bytes(8)


def is_full(error: BaseException) -> bool:
    """Object stores, and the libraries that write weights, say it only in words."""
    words = re.search(r"No space left|quota ?exceeded|StorageFull", str(error), re.IGNORECASE)
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or bool(words)
