"""Writing one split as Parquet parts, with a digest of what they hold."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raybench._data.parsing import labels
from raybench._data.source import Split
from raybench._tasks import replace_column
from raybench._tasks.roles import Role

T = TypeVar("T")
PART_BYTES = 8 * 2**20


def write_parts(
    batches: Iterable[pa.RecordBatch],
    inputs: Sequence[Role],
    target: Role,
    folder: Path,
    part_bytes: int | None = None,
    *,
    unlabelled: bool = False,
) -> Split:
    """With `unlabelled`, the target is written as nulls. The digest still covers its stand-ins,
    because stored keys and files of approved answers hold that digest."""
    folder.mkdir()
    # One running hash for each buffer, so that where batches end makes no difference.
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    present = Counter[str]()
    rows = characters = parts = invisible = 0
    for part in in_groups(filter(len, batches), attrgetter("nbytes"), part_bytes or PART_BYTES):
        table = pa.Table.from_batches(part)
        if unlabelled:
            nulls = pa.nulls(len(table), table[target.name].type)
            table = replace_column(table, target.name, nulls)
        pq.write_table(table, folder / f"part-{parts:05}.parquet", write_page_checksum=True)
        parts += 1
        for batch in part:
            rows += len(batch)
            characters += sum(pc.sum(pc.utf8_length(t)).as_py() for t in texts(batch, inputs))
            invisible += sum(_invisible(batch[r.name]) for r in inputs if r.kind == "tokens")
            if target.is_categorical and not unlabelled:
                present.update(labels.count(batch[target.name]))
            for name in batch.schema.names:
                for key, content in _buffers(name, batch[name]):
                    hashes[key].update(content)
    summary = "".join(f"{key} {hashes[key].hexdigest()}\n" for key in sorted(hashes))
    digest = hashlib.sha256(summary.encode()).hexdigest()
    counts = labels.classes(present, target.kind)
    return Split(rows, characters, digest, parts, labels.ordered(present), counts, invisible)


def texts(batch: pa.RecordBatch, inputs: Sequence[Role]) -> list[pa.Array]:
    """Each input as one text a row, with tokens joined by spaces."""
    return [
        pc.binary_join(batch[role.name], " ") if role.kind == "tokens" else batch[role.name]
        for role in inputs
    ]


def _invisible(sentences: pa.Array) -> int:
    """Counts the words of only controls, spaces and marks, which many tokenizers drop whole."""
    matches = pc.match_substring_regex(sentences.flatten(), r"^[\p{C}\p{Z}\p{Mn}\x{FFFD}]*$")
    return int(matches.true_count)


def in_groups(
    items: Iterable[T], size_of: Callable[[T], int], full_size: int, most_items: int | None = None
) -> Iterator[list[T]]:
    """A group ends with the item that brings it to `full_size`, or to `most_items`."""
    group, size = [], 0
    for item in items:
        group.append(item)
        if (size := size + size_of(item)) >= full_size or len(group) == most_items:
            yield group
            group, size = [], 0
    if group:
        yield group


def _buffers(key: str, column: pa.Array) -> Iterator[tuple[str, bytes]]:
    """A column's content as named runs of bytes, the same however Arrow lays it out in memory."""
    if pa.types.is_struct(column.type):
        for field, child in zip(column.type, column.flatten(), strict=True):
            yield from _buffers(f"{key}.{field.name}", child)
    elif pa.types.is_list(column.type):
        yield from _buffers(f"{key}.lengths", column.value_lengths())
        yield from _buffers(f"{key}.items", column.flatten())
    elif pa.types.is_string(column.type):
        yield from _buffers(f"{key}.lengths", pc.binary_length(column))
        whole = pa.ListArray.from_arrays([0, len(column)], column)
        yield key, pc.binary_join(whole, "")[0].as_buffer().to_pybytes()
    else:
        layout = "<f8" if pa.types.is_floating(column.type) else "<i8"
        yield key, column.to_numpy().astype(layout).tobytes()
