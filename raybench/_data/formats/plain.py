"""Plain text: one text a line, or a chat export, in which a time stamp opens each message."""

import re
from collections.abc import Iterator, Sequence
from typing import IO

from raybench._data import limits
from raybench._data.columns import Change, Column, Record, required
from raybench._data.files import File
from raybench._errors import MissingColumn

_TIME = r"\d{1,2}[:.]\d\d(?:[:.,]\d+){0,2}(?:\s?[ap]\.?\s?m\.?)?(?:Z|\s?[+-]\d\d:?\d\d)?"
_BARE = rf"\d{{1,4}}[./-] ?\d\d?[./-] ?\d{{1,4}}\.?(?:,?\s\w\w\s?|,?\s|T){_TIME}(?:\s-)?"
_IN_BRACKETS = r"\[[^\[\]]{0,30}\d:\d\d[^\[\]]{0,30}\]"
_NAME = r"(?:<[^<>]{1,60}>|[^:]{1,60}:)(?:[^\S\r\n]+|(?=\s)|$)"
_STAMP = re.compile(rf"(?i)(?P<stamp>\u200e?(?:{_IN_BRACKETS}|{_BARE}):?\s+)(?P<name>{_NAME})?")
#: WhatsApp's own lines, which stand for a picture or a call, have one of these two forms.
_NOTICE = re.compile(r"\u200e|<[^<>]*>\s*$")


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    if len(required(columns)) > 1:
        raise MissingColumn(f"{file.path}: plain text has only one column. Give another `format`.")
    for number, _, text, padding in _entries(file):
        if padding:
            yield f"line {number}", {columns[0].role.name: text.rstrip(padding)}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    def pieces() -> Iterator[str]:
        for _, opening, text, padding in _entries(file):
            if padding and (change := next(changes)):
                text = change[columns[0].role.name] + text[len(text.rstrip(padding)) :]
            yield opening + text

    file.write_like(pieces(), out)


def _entries(file: File) -> Iterator[tuple[int, str, str, str | None]]:
    """For each message: its first line's number, its stamp and sender, its text, and the characters
    to strip from the end of that. The last is None for a notice, which is no example."""
    head = [_STAMP.match(line) for line in file.head(limits.HEAD) if line.strip()]
    stamps = list(filter(None, head))
    has_names = 2 * sum(bool(stamp["name"]) for stamp in stamps) > len(stamps)
    # A long message has many lines without a stamp.
    is_a_chat = 2 * len(stamps) > len(head) or (has_names and len(stamps) > 1 and head[0])
    if file.format.name or not is_a_chat:
        yield from ((number, "", line, "\r\n") for number, line in enumerate(file.lines(), 1))
        return
    first, opening, lines, padding = 1, "", list[str](), None
    for number, line in enumerate(file.lines(), 1):
        if stamp := _STAMP.match(line):
            yield first, opening, "".join(lines), padding
            first, opening, lines = number, stamp[0] if has_names else stamp["stamp"], []
            line = line.removeprefix(opening)
            is_a_notice = (has_names and not stamp["name"]) or _NOTICE.match(line)
            padding = None if is_a_notice else "\r\n\t "
        lines.append(line)
    yield first, opening, "".join(lines), padding
    file.note(
        "it is a chat export, so every sender's messages were read without their stamps and names, "
        "and its notices were left out. `format: text` reads the lines as they stand."
    )
