"""Excel workbooks: the sheet that `format` names, or the first visible one with the columns."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any

from raybench._data import limits
from raybench._data.columns import (
    Change,
    Column,
    Record,
    blank,
    find_columns,
    header_rank,
    positional,
    refuse_header,
    wants_entities,
)
from raybench._data.files import File
from raybench._data.formats.totals import TableRow, without_total
from raybench._errors import InputError, suggest


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    file.has_only_text, previous = True, 0
    with _opened(file, read_only=True, data_only=True) as book, closing(book):
        sheet = _Sheet(file, book, columns)
        for row in without_total(file, sheet.rows):
            if wants_entities(columns) and previous and row.first > previous + 1:
                yield row.place, {}
            cells, previous = dict(enumerate(row.cells)), row.last
            yield row.place, {role: cells.get(index) for role, index in sheet.places.items()}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    with _opened(file) as book, _opened(file, read_only=True, data_only=True) as values:
        sheet = _Sheet(file, values, columns)
        for row, change in zip(without_total(file, sheet.rows), changes, strict=True):
            for role, text in change.items():
                cell = book[sheet.title].cell(row.first, sheet.places[role] + 1, text)
                cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula.
    book.save(out)


class _Sheet:
    """The sheet that has the columns, with its header found."""

    def __init__(self, file: File, book: Any, columns: Sequence[Column]) -> None:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if name := file.format.sheet:
            sheets = [sheet for sheet in book.worksheets if sheet.title.lower() == name.lower()]
            if not sheets:
                raise file.error(f"there is no sheet {name!r}. {suggest(name, book.sheetnames)}")
        skip, named = file.format.skip, not positional(columns)
        searched = limits.HEAD if skip is None else 1
        heads = [(s, *row) for s in sheets for row in islice(_filled(s, skip or 0), searched)]
        if not heads:
            raise file.error("the workbook is empty.")

        def rank(head: tuple[Any, int, list[Any]]) -> tuple[int, bool, bool]:
            """Data may hold a column's name too, but only a header is wider than all above it."""
            sheet, start, row = head
            widths = [len(c) - c.count(None) for s, at, c in heads if s is sheet and at <= start]
            names, has_several = header_rank(columns, row)
            return names, widths.pop() > max(widths, default=0), has_several

        sheet, start, header = max(heads, key=rank) if named else heads[0]
        self._file, self._sheet, self.title = file, sheet, sheet.title
        self._header, self._skip = (header, start) if named else ([], start - 1)
        where = f"{file.path}, sheet {sheet.title!r}"
        self.places = find_columns(columns, header, where)
        if not named and skip is None:
            refuse_header(columns, header, where)
        if any(other is not sheet for other, _, _ in heads):
            file.note(f"only the sheet {sheet.title!r} was read. `sheet` in `format` chooses.")
        if any(other is sheet and number < start for other, number, _ in heads):
            file.note(f"the header is in row {start}; what is above it is not data.")

    def rows(self) -> Iterator[TableRow]:
        for number, cells in _filled(self._sheet, self._skip):
            place = f"sheet {self.title!r}, row {number}"
            if cells == self._header and len(cells) > 1:
                raise self._file.error("the header is repeated. Delete it.", place)
            yield TableRow(place, number, number, cells)


def _filled(sheet: Any, skip: int) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # Some programs record too small a size, which would hide rows.
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > skip and not blank(row):
            # openpyxl leaves Excel's escape for a carriage return in the text.
            yield number, [c.replace("_x000D_", "") if isinstance(c, str) else c for c in row]


@contextmanager
def _opened(file: File, **options: bool) -> Iterator[Any]:
    import openpyxl

    try:
        with zipfile.ZipFile(file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK:
            raise file.error(
                f"the workbook unpacks to {size:,} bytes, over the limit of {limits.WORKBOOK:,}. "
                "Save the sheet as CSV."
            )
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            # Given a path, openpyxl insists on the extension.
            book = openpyxl.load_workbook(io.BytesIO(file.path.read_bytes()), **options)
        yield book
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in zipfile, in XML or in openpyxl.
        raise file.error(
            f"the file cannot be read as a workbook ({error}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None
