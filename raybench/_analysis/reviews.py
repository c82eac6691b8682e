"""The labels that a person gave to a few messages. They belong to the texts, and to no system."""

import hashlib
from codecs import BOM_UTF16_LE
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from raybench._analysis.answers import digest
from raybench._data import read_texts
from raybench._errors import InputError, MissingColumn


@dataclass(frozen=True)
class Reviews:
    """Both are by `message_id`."""

    labels: dict[str, str] = field(default_factory=dict)
    #: Rows with no label above the last that has one. Nobody may have seen the rows below it.
    skipped: frozenset[str] = frozenset()


def message_id(text: str) -> str:
    """It finds a message whose text a spreadsheet took for a date, a number or a formula."""
    plain = " ".join(normalize("NFC", text).split())
    return f"m{hashlib.sha256(plain.encode()).hexdigest()[:12]}"


def read_reviews(path: Path) -> Reviews:
    """It needs the columns `text` and `label`."""
    encoding = _encoding(path)
    texts, given = read_texts(path, ["text", "label"], encoding)
    try:
        ids, _ = read_texts(path, ["id", "text"], encoding)
    except MissingColumn:
        ids = [""] * len(texts)
    if encoding and not (all(ids) and "".join(given).isascii()):
        raise InputError(f"{path} is not UTF-8, so it may be misread. Save it as CSV UTF-8.")
    labels, blank, skipped = dict[str, str](), list[str](), 0
    for known_id, text, label in zip(ids, texts, map(str.strip, given), strict=True):
        is_ours = len(known_id) == len(message_id("")) and known_id.startswith("m")
        key = known_id if is_ours else message_id(text)
        if not label:
            blank.append(key)
            continue
        skipped = len(blank)
        if digest(labels.setdefault(key, label)) != digest(label):
            raise InputError(
                f"{path}: {text!r:.80} has two labels, {labels[key]!r} and {label!r}. Keep one."
            )
    return Reviews(labels, frozenset(blank[:skipped]))


def _encoding(path: Path) -> str | None:
    """Excel may save in a local code page. Ids and ASCII labels read the same in all of them."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return None
    saved = path.read_bytes()
    is_unicode = saved.decode(errors="replace").encode() == saved or saved.startswith(BOM_UTF16_LE)
    return None if is_unicode else "latin-1"
