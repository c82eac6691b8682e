"""Reading a user's layout, word list or profile."""

import unicodedata
from pathlib import Path

from raybench._errors import InputError

#: A profile of a million texts has a few megabytes.
_MOST_BYTES = 30_000_000


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(
                f"{path} is over the limit of {_MOST_BYTES:,} bytes for a profile, layout or word "
                "list. Check that it is the right file."
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return unicodedata.normalize("NFC", text).split("\n")
