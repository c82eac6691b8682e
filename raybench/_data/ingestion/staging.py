"""Records, checked and converted, held on disk so that they can be read more than once."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from raybench._data import limits
from raybench._data.columns import Record
from raybench._data.files import Origin
from raybench._data.parsing import choices, entities, labels, values
from raybench._data.parsing.conversations import conversations
from raybench._data.parsing.lists import with_lists_read, with_parts_joined
from raybench._data.parsing.solutions import Solutions
from raybench._data.parts import in_groups
from raybench._data.source import Source
from raybench._tasks.roles import ARROW_TYPES, TOOLS, TURNS, Columns, Role

_BATCH_ROWS, _BATCH_CHARACTERS = 8192, 2**20
#: Files lay these kinds of gold out in several ways. Each function gives one record an example.
_GATHERERS = {"tags": entities.sentences, "choice": choices.questions}


@dataclass(frozen=True)
class Staged:
    """All the examples of one file or Hub split."""

    origin: Origin
    spool: Path
    inputs: tuple[Role, ...]
    rows: int
    #: How often each label or tag occurs, as it is written.
    labels: Counter[str]
    #: Whether every target is -1, as in test sets whose labels are withheld.
    hidden: bool
    #: Where each example is in the file. Empty unless the data set has `slices`.
    places: list[str]
    #: Whether its gold answers are numbers such as 2,5.
    has_decimal_commas: bool

    def batches(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self.spool)) as stream:
            yield from pa.ipc.open_stream(stream)


def stage_records(records: Iterator[Record], source: Source, origin: Origin, spool: Path) -> Staged:
    shape, target, places = source.shape, source.shape.target, list[str]()
    records = with_parts_joined(records, origin)
    if gather := _GATHERERS.get(target.kind):
        records = gather(records, origin)
    records = conversations(with_lists_read(records, source, origin), shape, origin)
    if source.slices:
        records = _noting_places(records, places)
    if (first := next(records, None)) is None:
        raise origin.error("there are no examples in it.")
    inputs = tuple(role for role in shape.inputs if role.name in first[1])
    extras = (role for role in (TURNS, TOOLS) if role.name in first[1])
    roles = (*inputs, *shape.clean_inputs, *extras, target)
    solutions = Solutions(origin)
    converters = {
        role.name: solutions if role.kind == "solution" else values.converter(role, shape, origin)
        for role in roles
    }
    examples = _examples(chain([first], records), converters, target, origin)
    rows, empty, hidden, counts = 0, 0, True, Counter[str]()
    schema = _schema(roles, shape)
    with pa.OSFile(str(spool), "w") as sink, pa.ipc.new_stream(sink, schema) as writer:
        for chunk in in_groups(examples, _characters, _BATCH_CHARACTERS, _BATCH_ROWS):
            columns = dict(zip(converters, zip(*chunk, strict=True), strict=True))
            columns["row"] = tuple(range(rows, rows + len(chunk)))
            if shape.grouped_by:
                columns["group"] = tuple(map(_group, columns[shape.grouped_by]))
            writer.write_batch(batch := pa.RecordBatch.from_pydict(columns, schema))
            rows += len(chunk)
            empty += sum(columns[role.name].count("") for role in inputs)
            hidden = hidden and all(value in ("-1", -1, ["-1"]) for value in columns[target.name])
            if target.is_categorical:
                counts.update(labels.count(batch[target.name]))
            if len(counts) > limits.LABELS:
                raise origin.error(
                    f"there are more distinct labels than the limit of {limits.LABELS:,}. "
                    f"Check which column {target.name!r} is read from."
                )
    if target.is_stratified and not counts:
        raise origin.error(f"no example has a label. Check the {target.name!r} column.")
    if empty:
        origin.note(f"empty texts are kept as examples, and it has {empty:,}.")
    return Staged(origin, spool, inputs, rows, counts, hidden, places, solutions.has_decimal_commas)


def _noting_places(records: Iterator[Record], places: list[str]) -> Iterator[Record]:
    for record in records:
        places.append(record[0])
        yield record


def _schema(roles: Sequence[Role], shape: Columns) -> pa.Schema:
    fields = [(role.name, ARROW_TYPES[role.kind]) for role in roles]
    group = [("group", pa.int64())] if shape.grouped_by else []
    return pa.schema([("row", pa.int64()), *fields, *group])


def _examples(
    records: Iterable[Record],
    converters: Mapping[str, Callable[[Any], Any]],
    target: Role,
    origin: Origin,
) -> Iterator[list[Any]]:
    """Each record's values, in the order of `converters`, of which the target's is the last."""
    check = values.CHECKS.get(target.kind)
    for place, record in records:
        if len(record) != len(converters):
            odd = min(record.keys() ^ converters.keys())
            raise origin.error(f"only some records have {odd!r}. Give it in all or in none.", place)
        example = []
        try:
            for name, convert in converters.items():
                example.append(convert(record[name]))
            if check:
                check(example[-1], example[-2])
        except ValueError as error:
            raise origin.error(f"{name!r} {error}", place) from None
        yield example
    if isinstance(reader := converters[target.name], values.ColumnReader):
        reader.finish()


def _characters(example: list[Any]) -> int:
    size = 0
    for value in example:
        size += len(value if isinstance(value, str) else repr(value))
    return size


def _group(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
