"""Parquet files, and Arrow batches from anywhere, with the Hub's names for class labels."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._data import limits
from raybench._data.columns import Change, Column, Record, dig, find_columns, path_in, required
from raybench._data.files import File
from raybench._errors import InputError

#: Rows at a time: few enough that texts well over the limit still fit in memory.
BATCH = 32


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    with _opened(file) as table:
        schema = table.schema_arrow
        places = find_columns(columns, schema.names, str(file.path), nested=True)
        names = [schema.names[at] for at in sorted(set(places.values()))]
        batches = table.iter_batches(BATCH, columns=names, use_threads=False)
        yield from records(schema, batches, columns, str(file.path))


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    with _opened(file) as source:
        table = source.read()
    places, rows = find_columns(columns, table.schema.names, str(file.path)), list(changes)
    for role in {role for change in rows for role in change}:
        field, pending, chunks = table.field(places[role]), iter(rows), []
        for chunk in table.column(places[role]).chunks:
            pairs = zip(chunk.to_pylist(), islice(pending, len(chunk)), strict=True)
            try:
                chunks.append(pa.array([new.get(role, old) for old, new in pairs], field.type))
            except (pa.ArrowException, TypeError):
                raise file.error(f"column {field.name!r} holds {field.type}, not text.") from None
        table = table.set_column(places[role], field, pa.chunked_array(chunks, field.type))
    pq.write_table(table, out)


def records(
    schema: pa.Schema, batches: Iterable[Any], columns: Sequence[Column], where: str
) -> Iterator[Record]:
    places = find_columns(columns, schema.names, where, nested=True)
    names = {role: schema.names[at] for role, at in places.items()}
    paths = {
        role: path
        for column in columns
        if (role := column.role.name) in names and (path := path_in(column, names[role]))
    }
    target = [column.role for column in required(columns) if not column.role.optional][-1]
    classes = _classes(schema, names[target.name]) if target.is_categorical else None
    number = 0
    for batch in batches:
        for row in zip(*(batch.column(name).to_pylist() for name in names.values()), strict=True):
            number += 1
            values = dict(zip(names, row, strict=True))
            for role, path in paths.items():
                values[role] = dig(values[role], path, f"{where}, row {number}")
            if classes:
                values[target.name] = _named(values[target.name], classes, where, number)
            yield f"row {number}", values


def _classes(schema: pa.Schema, name: str) -> list[str] | None:
    """The names that `datasets` records for a ClassLabel column, or for a list of them."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][name]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return list(feature["names"])
    except (LookupError, TypeError, ValueError):
        return None


def _named(value: Any, classes: list[str], where: str, row: int) -> Any:
    if isinstance(value, list):
        return [_named(item, classes, where, row) for item in value]
    if not isinstance(value, int):
        return value
    if not 0 <= value < len(classes):
        raise InputError(
            f"{where}, row {row}: the label is {value}, which names no class: it is hidden or "
            "missing. Use a split that has labels, such as dev or validation, or remove such rows."
        )
    return classes[value]


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    try:
        # Without a buffer size, a row group is loaded whole, however large.
        with pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as table:
            for group in map(table.metadata.row_group, range(table.num_row_groups)):
                if group.total_byte_size > 4 * limits.LINE * max(group.num_rows, 1):
                    raise file.error(
                        f"a row is over the limit of {limits.LINE:,} characters. Shorten it."
                    )
            yield table
    except (pa.ArrowException, OSError, MemoryError, UnicodeError) as error:
        raise file.error(f"the file cannot be read as Parquet: {error}") from None
