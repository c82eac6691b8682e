"""The columns that results are broken down by. They are kept apart from the examples, so that
adding one to a job changes no key and computes nothing again.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._data.columns import Column, blank
from raybench._data.ingestion.records import origin_of, read_columns
from raybench._data.ingestion.staging import Staged
from raybench._data.parsing import values
from raybench._data.parts import write_parts
from raybench._data.source import Source, Split
from raybench._errors import InputError, MissingColumn
from raybench._tasks.roles import Role

EMPTY = "(empty)"
_ROW, _SLICE = Role("row", "number"), Role("slice", "label")


def slice_column(name: str | int) -> str:
    """What a slice is called in its shard, where the user's own name might be `row`."""
    return f"slice {name}"


def write_slices(source: Source, staged: Staged, folder: Path) -> Split:
    """A row for each of the examples in `folder/test`. It reads their file again."""
    origin = origin_of(source, source.test or source.train, source.test_split, folder)
    rows = pq.read_table(folder / "test", columns=["row"])["row"].to_pylist()
    # A sentence that spans several rows takes the value in its first.
    places = [staged.places[row].removeprefix("sentence at ") for row in rows]
    columns = {"row": rows}
    for name in source.slices:
        wanted = Column(_SLICE, (str(name),), position=name if isinstance(name, int) else None)
        try:
            records = read_columns(source, origin, [wanted])
            cells = {place: record.get(_SLICE.name) for place, record in records}
        except MissingColumn as error:
            # Its advice is about roles, and a slice has none.
            raise InputError(f"{source.name}, `slices`: {error.cause}") from None
        columns[slice_column(name)] = found = []
        for place in places:
            cell = cells.get(place)
            try:
                found.append(EMPTY if blank([cell]) else values.label(cell))
            except ValueError as error:
                raise origin.error(f"the slice {name!r} {error}", place) from None
    return write_parts([pa.record_batch(columns)], [], _ROW, folder / "slices")
