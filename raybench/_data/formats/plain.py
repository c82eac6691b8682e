"""Plain text: one text a line."""

from collections.abc import Iterator, Sequence
from typing import IO

from raybench._data.columns import Change, Column, Record, essential
from raybench._data.files import File


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    if len(essential(columns)) > 1:
        raise file.error("plain text has only one column. Give another `format`.")
    for number, line in enumerate(file.lines(), 1):
        yield f"line {number}", {columns[0].role.name: line.rstrip("\r\n")}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    lines = (
        change[columns[0].role.name] + line[len(line.rstrip("\r\n")) :] if change else line
        for line, change in zip(file.lines(), changes, strict=True)
    )
    file.write_like(lines, out)
