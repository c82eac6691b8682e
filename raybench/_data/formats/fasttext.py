"""fastText: an example a line, with its labels marked, as in `__label__refund where is it`.

In a file with no such mark, as TREC's, the first word of each line is its label.
"""

import re
from collections.abc import Iterator, Sequence
from typing import IO

from raybench._data import limits
from raybench._data.columns import Change, Column, Record, positional, required
from raybench._data.files import File

MARK = "__label__"
_LABEL = re.compile(rf"(?<!\S){MARK}(\S+)")
_WORD = re.compile(r"(\S+)")
# A table may have such labels in one of its columns.
_IN_A_CELL = re.compile(rf"^{MARK}[^\s,;|]++ *+[\t,;|]|[\t,;|] ?{MARK}")


def recognises(file: File, columns: Sequence[Column]) -> bool:
    first = _first_line(file)
    words = first.split(maxsplit=1)[:1] + first.rsplit(maxsplit=1)[-1:]
    marked = any(word.startswith(MARK) for word in words)
    return marked and not (positional(columns) and _IN_A_CELL.search(first))


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    text, *others = (column.role for column in required(columns))
    if [role.kind for role in others] not in ([], ["label"], ["labels"], ["number"]):
        raise file.error("a fastText file has only a text and its labels. Give another `format`.")
    for number, line, labels, place in _lines(file):
        if line.strip():
            values = {text.name: line[place]} | {role.name: labels for role in others}
            yield f"line {number}", values


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    def lines() -> Iterator[str]:
        for _, line, _, place in _lines(file):
            if line.strip() and (change := next(changes)):
                line = line[: place.start] + change[columns[0].role.name] + line[place.stop :]
            yield line

    file.write_like(lines(), out)


def _first_line(file: File) -> str:
    return next(filter(str.strip, file.head(limits.HEAD)), "")


def _lines(file: File) -> Iterator[tuple[int, str, list[str], slice]]:
    """Each line, with its number, its labels and the place of its text."""
    marked = MARK in _first_line(file)
    for number, line in enumerate(file.lines(), 1):
        found = _LABEL.finditer(line) if marked else filter(None, [_WORD.search(line)])
        labels, start, end = [], 0, len(line)
        for match in found:
            labels.append(match[1])
            if end == len(line) and not line[start : match.start()].strip():
                start = match.end()
            else:
                end = min(end, match.start())
        if _LABEL.sub("", line[end:]).strip():
            raise file.error("a label is inside the text. Move it to the start.", f"line {number}")
        text = line[start:end]
        start += len(text) - len(text.lstrip()) if text.strip() else 0
        yield number, line, labels, slice(start, start + len(text.strip()))
