"""Tables in a terminal. No number is ever cut short, and no name is read as markup."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from raybench._report.table import Table
from raybench._wording import one_line

_GAP = 3
#: Labels fold to make room for the numbers, down to this width.
_NARROWEST_LABEL = 16
#: A longer heading folds, unless its entries are longer too.
_WIDEST_HEADING = 30


def show(tables: Iterable[Table], console: Console) -> None:
    for index, table in enumerate(tables):
        if index:
            console.print()
        _line(console, table.title, "bold")
        _line(console, table.subtitle, "dim")
        for block in _blocks(table, console.width if console.is_terminal else None):
            console.print(block, crop=False)
        for note in table.footnotes:
            _line(console, note)


def _line(console: Console, text: str, style: str = "") -> None:
    console.print(Text(one_line(text), style), soft_wrap=not console.is_terminal)


def _blocks(table: Table, room: int | None) -> Iterator[RichTable]:
    """The table, in as many blocks of columns as it takes to fit. `room` is None for a pipe."""
    labels, *columns = ([*map(one_line, column)] for column in zip(*table.lines(), strict=True))
    for line, row in enumerate(table.rows, start=1):
        if row.aside:
            labels[line] = f"  {labels[line]}"
    widths = [_GAP + _width(column) for column in columns]
    label_width = max(map(cell_len, labels))
    if room:
        label_width = min(label_width, max(room - sum(widths), _NARROWEST_LABEL, room // 4))

    blocks: list[list[int]] = [[]]
    for at, width in enumerate(widths):
        if room and blocks[-1] and label_width + sum(widths[i] for i in blocks[-1]) + width > room:
            blocks.append([])
        blocks[-1].append(at)

    for block in blocks:
        width = label_width + sum(widths[at] for at in block)
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, width=width)
        drawn.add_column(Text(labels[0]), width=label_width, overflow="fold")
        for at in block:
            drawn.add_column(
                Text(columns[at][0]),
                justify="left" if at in table.text_columns else "right",
                width=widths[at] - _GAP,
                overflow="fold",
            )
        for line, row in enumerate(table.rows, start=1):
            cells = [labels[line], *(columns[at][line] for at in block)]
            drawn.add_row(*map(Text, cells), style="dim" if row.aside else None)
        yield drawn


def _width(column: list[str]) -> int:
    return max(min(cell_len(column[0]), _WIDEST_HEADING), *map(cell_len, column[1:]))
