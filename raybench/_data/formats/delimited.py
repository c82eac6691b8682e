"""CSV and its relatives, as people and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

from raybench._data import limits
from raybench._data.columns import (
    Change,
    Column,
    Record,
    blank,
    find_columns,
    positional,
    refuse_header,
    wants_entities,
)
from raybench._data.files import File
from raybench._data.formats.dialect import Dialect, LongRowError, head_of, settle
from raybench._data.formats.totals import TableRow, without_total


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    table, gaps = _Table(file, columns), wants_entities(columns)
    places, previous = table.places.items(), 0
    for row in without_total(file, table.rows):
        if gaps and previous and row.first > previous + 1:
            yield row.place, {}
        previous, cells = row.last, row.cells
        yield row.place, {role: cells[index] for role, index in places if index < len(cells)}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    table = _Table(file, columns)

    def pieces() -> Iterator[str]:
        lines, copied = file.lines(), 0
        rows = without_total(file, table.rows)
        for (_, first, last, cells), change in zip(rows, changes, strict=True):
            if change:
                yield from islice(lines, first - 1 - copied)
                row, copied = "".join(islice(lines, last - first + 1)), last
                # From the right, so that the cells to the left stay where they were.
                for role in sorted(change, key=table.places.__getitem__, reverse=True):
                    up_to = cells[: table.places[role] + 1]
                    row = _spliced(row, up_to, change[role], table.dialect)
                yield row
        yield from lines

    file.write_like(pieces(), out)


class _Table:
    """A delimited file whose dialect and columns have been settled."""

    def __init__(self, file: File, columns: Sequence[Column]) -> None:
        self.file = file
        head = head_of(file)
        self.dialect = dialect = settle(file, head, columns)
        if not (rows := list(dialect.rows(head))):
            if sum(map(len, head)) > limits.COLUMNS:
                raise file.error(
                    f"the first row is over the limit of {limits.COLUMNS:,} cells or "
                    f"{limits.LINE:,} characters. Check the file's `format`."
                )
            raise file.error(f"the file is empty, or its first {limits.HEAD} lines are.")
        self.places = find_columns(columns, rows[0], str(file.path))
        needed = [column.role.name for column in columns if not column.extra]
        self.last_needed = max(self.places.get(role, 0) for role in needed)
        self.header = None if positional(columns) else rows[0]
        self.width = len(rows[0])
        # Some programs end every row but the header with a separator.
        self.padded = max(self.width, min(map(len, rows[1:-1] or rows[1:]), default=0))
        # Some of STS-B's rows name their sources after the texts. A comma may well be a text's.
        last = max(columns, key=lambda column: column.position or 0)
        self._may_trail = not self.header and dialect.separator == "\t" and last.role.kind == "text"
        file.decimal_commas, file.has_only_text = dialect.separator == ";", True
        if file.format.skip is not None:
            return
        if self.header is None:
            refuse_header(columns, rows[0], str(file.path))
        if any(line.strip(dialect.separator + " \r\n") for line in head[: dialect.skip]):
            file.note(f"the header is on line {dialect.skip + 1}; what is above it is not data.")

    def rows(self) -> Iterator[TableRow]:
        short, joined, last = 0, 0, self.dialect.skip
        longer: list[tuple[list[str], int]] = []
        awaits_header = self.header is not None
        try:
            for line, cells in self.dialect.parse(self.file.lines()):
                first, last = last + 1, line
                if awaits_header:
                    awaits_header = blank(cells)
                    continue
                if not "".join(cells).strip() and not self.width == len(cells) == 1:
                    continue
                if self._may_trail and not blank(cells[self.width :]):
                    longer = [*longer[:1], (cells, first)]
                elif len(cells) != self.width:
                    self._check_width(cells, first)
                    if len(cells) < self.width and not short:
                        short = first
                if last > first and not joined and self._looks_like_rows(cells):
                    joined = first
                if cells == self.header and self.width > 1:
                    raise self.file.error("the header is repeated. Delete it.", f"line {first}")
                yield TableRow(f"line {first}", first, last, cells)
        except LongRowError:
            raise self.file.error(
                f"the row is over the limit of {limits.LINE:,} characters or {limits.ROW_LINES:,} "
                "lines. Shorten it, or look for a quote that is never closed.",
                f"line {last + 1}",
            ) from None
        except csv.Error as error:
            raise self.file.error(
                f"a quoted cell does not end where it should ({error}). Put quotes around a cell "
                'that holds any, and double those inside it: "a 5"" nail". If every quote is '
                "part of the text, give `format: {quoted: false}`.",
                f"line {last + 1}",
            ) from None
        if len(longer) == 1:  # In one row alone, it is more likely a tab inside a text.
            self._check_width(*longer[0])
        elif longer:
            self.file.note(f"further cells were left out, first on line {longer[0][1]}.")
        if short:
            self.file.note(f"some rows have too few cells, first on line {short}.")
        if joined and self.file.format.quoted is None:
            self.file.note(
                f"a quoted cell starts on line {joined} and runs over lines that each look like a "
                "row. It was read as one text; if they are separate rows, give "
                "`format: {quoted: false}`."
            )

    def _looks_like_rows(self, cells: list[str]) -> bool:
        separator = self.dialect.separator
        # In prose, a space follows a comma.
        lines = separator.join(cells).replace(separator + " ", "").splitlines()
        return all(line.count(separator) == self.width - 1 for line in lines)

    def _check_width(self, cells: list[str], line: int) -> None:
        """A row may lack columns that nothing reads, or be padded as the others are."""
        fits = self.last_needed < len(cells) <= self.padded
        if not (fits and blank(cells[self.width :])):
            raise self.file.error(
                f"expected {self.width} cells, as in the {'header' if self.header else 'first row'}"
                f", but found {len(cells)}. Fill in any that are missing, and put quotes around a "
                f"cell that holds {self.dialect.separator!r} or a line break.",
                f"line {line}",
            )


def _spliced(row: str, cells: list[str], text: str, dialect: Dialect) -> str:
    """`row` with `text` in place of the last of `cells`, and every other character as it was."""
    end = -1
    for cell in cells:
        start = end + 1
        while dialect.spaced and row.startswith(" ", start):
            start += 1
        quoted = dialect.quoted and row.startswith('"', start)
        end = start + len(cell) + (cell.count('"') + 2 if quoted else 0)
    if quoted or (dialect.quoted and (dialect.separator in text or text.startswith('"'))):
        text = '"' + text.replace('"', '""') + '"'
    return row[:start] + text + row[end:]
