"""Files that hold their corrections: marked in the text, or in M2's lines of edits."""

import re
from collections.abc import Iterator
from pathlib import Path

from raybench._data import limits
from raybench._data.files import File, extension
from raybench._data.formats import TABLES

#: Holbrook's `<ERR targ=parcel> parcl </ERR>`, and `{parcl=>parcel}`.
_MARKS = [
    re.compile(r"<ERR targ=(?P<meant>[^<>]*)> ?(?P<typed>[^<>]*?) ?</ERR>", re.IGNORECASE),
    re.compile(r"\{(?P<typed>[^{}=]*)=>(?P<meant>[^{}]*?)(?::::[^{}]*)?\}"),
]
_M2_EDIT = re.compile(
    r"A (?P<start>-?[0-9]+) (?P<end>-?[0-9]+)\|\|\|(?P<kind>[^|]*)\|\|\|(?P<meant>.*?)\|\|\|.*"
    r"\|\|\|(?P<annotator>[0-9]+)"
)


def read_marked(path: Path, encoding: str | None) -> list[list[str]] | None:
    """The texts as typed and as meant, or None if the file is of no such kind."""
    if extension(path) in TABLES:
        return None
    file = File(path, encoding)
    head = file.head(10 * limits.HEAD)
    if head and head[0].startswith("S ") and any(map(_M2_EDIT.match, head)):
        return list(map(list, zip(*_from_m2(file), strict=True)))
    if mark := next((mark for mark in _MARKS if any(map(mark.search, head))), None):
        lines = [line.strip() for line in file.lines() if line.strip()]
        return [[mark.sub(rf"\g<{side}>", line) for line in lines] for side in ("typed", "meant")]
    return None


def _from_m2(file: File) -> Iterator[tuple[str, str]]:
    """With the edits of each sentence's first annotator."""
    sentences: list[tuple[list[str], list[re.Match[str]]]] = []
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if line == "S" or line.startswith("S "):
            sentences.append((line.split()[1:], []))
        elif edit := _M2_EDIT.match(line):
            sentences[-1][1].append(edit)
        elif line:
            raise file.error("in an M2 file, a line is a sentence or an edit.", f"line {number}")
    for tokens, edits in sentences:
        meant = list(tokens)
        own = [
            (int(edit["start"]), int(edit["end"]), number, edit["meant"])
            for number, edit in enumerate(edits)
            if edit["annotator"] == edits[0]["annotator"]
            if edit["kind"] not in ("noop", "UNK", "Um")
        ]
        for start, end, _, words in sorted(own, reverse=True):
            meant[start:end] = words.replace("-NONE-", "").split()
        if meant:
            yield " ".join(tokens), " ".join(meant)
