"""Excel workbooks: the first visible sheet that has the columns."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any, NamedTuple

from raybench._data import limits
from raybench._data.columns import (
    Change,
    Column,
    Record,
    blank,
    likeness,
    locate,
    positional,
    refuse_header,
    wants_entities,
)
from raybench._data.files import File
from raybench._data.formats.totals import without_total
from raybench._errors import InputError


class _Row(NamedTuple):
    sheet: str
    number: int
    #: The index of each role's cell.
    places: dict[str, int]
    cells: list[Any]

    @property
    def place(self) -> str:
        return f"sheet {self.sheet!r}, row {self.number}"


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    file.has_only_text, previous = True, None
    for row in without_total(file, lambda: _rows(file, columns)):
        if wants_entities(columns) and previous and row.number > previous.number + 1:
            yield row.place, {}
        cells, previous = dict(enumerate(row.cells)), row
        yield row.place, {role: cells.get(index) for role, index in row.places.items()}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    with _opened(file) as book:
        rows = without_total(file, lambda: _rows(file, columns))
        for row, change in zip(rows, changes, strict=True):
            for role, text in change.items():
                cell = book[row.sheet].cell(row.number, row.places[role] + 1, text)
                cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula.
    book.save(out)


def _rows(file: File, columns: Sequence[Column]) -> Iterator[_Row]:
    with _opened(file, read_only=True, data_only=True) as book, closing(book):
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        skip = file.format.skip
        searched = limits.HEAD if skip is None else 1
        heads = [(s, *row) for s in sheets for row in islice(_filled(s, skip or 0), searched)]
        if not heads:
            raise file.error("the workbook is empty.")
        named = not positional(columns)
        sheet, start, header = (
            max(heads, key=lambda head: likeness(columns, head[2])) if named else heads[0]
        )
        where = f"{file.path}, sheet {sheet.title!r}"
        places = locate(columns, header, where)
        if not named and skip is None:
            refuse_header(columns, header, where)
        if any(other is not sheet for other, _, _ in heads):
            file.note(f"only the sheet {sheet.title!r} was read.")
        if any(other is sheet and number < start for other, number, _ in heads):
            file.note(f"the header is in row {start}; what is above it is not data.")
        for number, cells in _filled(sheet, start if named else start - 1):
            if named and cells == header and len(header) > 1:
                raise InputError(f"{where}, row {number}: the header is repeated. Delete it.")
            yield _Row(sheet.title, number, places, cells)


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
