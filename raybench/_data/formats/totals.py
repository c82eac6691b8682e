"""The row of totals that a spreadsheet may have under its data."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from raybench._data.columns import blank
from raybench._data.files import File

_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|итого|合计|合計):?",
    re.IGNORECASE,
)


class TableRow(NamedTuple):
    #: Where it is in its file, in words and as the numbers of its first and last line.
    place: str
    first: int
    last: int
    cells: list[Any]


def without_total(file: File, rows: Callable[[], Iterator[TableRow]]) -> Iterator[TableRow]:
    """The rows, less a last one that says "Total" and adds up. "Total" may be a text, too."""
    last = None
    for row in rows():
        if last is not None:
            yield last
        last = row
    if last is None:
        return
    filled = [(at, str(cell).strip()) for at, cell in enumerate(last.cells) if not blank([cell])]
    figures = {at: _number(cell) for at, cell in filled[1:]}
    titled = len(last.cells) > 1 and filled and _TOTAL.fullmatch(filled[0][1])
    if not titled or any(map(math.isnan, figures.values())):
        yield last
    elif not figures or _adds_up(figures, rows()):
        file.note(f"{last.place} is a row of totals, and not an example.")
    else:
        file.note(f"{last.place} was read as an example. If it is a row of totals, delete it.")
        yield last


def _adds_up(figures: dict[int, float], rows: Iterator[TableRow]) -> bool:
    """Whether any figure is the sum, or the count, of the cells above it."""
    sums, count = dict.fromkeys(figures, 0.0), 0
    for row in rows:
        count += 1
        for at in figures:
            if at < len(row.cells) and not math.isnan(number := _number(row.cells[at])):
                sums[at] += number
    # `rows` ends with the row of figures itself.
    return count > 2 and any(
        figure == count - 1 or math.isclose(figure, sums[at] - figure, rel_tol=1e-3)
        for at, figure in figures.items()
    )


def _number(cell: Any) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return math.nan
