"""The columns that results are broken down by. They are kept apart from the examples, so that
adding one to a job changes no key and computes nothing again.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._data.columns import Column, Record, blank
from raybench._data.ingestion.staging import Staged
from raybench._data.parts import write_parts
from raybench._data.source import Split
from raybench._data.targets import values
from raybench._errors import InputError
from raybench._tasks.roles import Role

EMPTY = "(empty)"
_ROW = Role("row", "number")


def slice_column(name: str | int) -> str:
    """What a slice is called in its shard, where the user's own name might be `row`."""
    return f"slice {name}"


def write_slices(
    names: Sequence[str | int],
    read: Callable[[list[Column]], Iterator[Record]],
    staged: Staged,
    folder: Path,
) -> Split:
    """A row for each of the examples in `folder/test`. `read` reads their file again."""
    rows = pq.read_table(folder / "test", columns=["row"])["row"].to_pylist()
    # A sentence that spans several rows takes the value in its first.
    places = [staged.places[row].removeprefix("sentence at ") for row in rows]
    columns = {"row": rows}
    for name in names:
        position = name if isinstance(name, int) else None
        wanted = Column(Role("slice", "label"), (str(name),), position)
        cells = {place: record.get("slice") for place, record in read([wanted])}
        columns[slice_column(name)] = [
            _value(cells.get(place), f"{staged.where}, {place}: the slice {name!r}")
            for place in places
        ]
    return write_parts([pa.record_batch(columns)], [], _ROW, folder / "slices")


def _value(cell: object, where: str) -> str:
    try:
        return EMPTY if blank([cell]) else values.label(cell)
    except ValueError as error:
        raise InputError(f"{where} {error}") from None
