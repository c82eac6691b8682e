"""Reading a user's layout, word list or profile."""

import unicodedata
from pathlib import Path

from raybench._errors import InputError


def read_lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return unicodedata.normalize("NFC", text).split("\n")
