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
from raybench._data.files import File
from raybench._data.lists import with_lists_read
from raybench._data.source import Source
from raybench._data.targets import choices, entities, labels, values
from raybench._data.targets.conversations import conversations
from raybench._data.targets.solutions import Solutions
from raybench._errors import InputError
from raybench._tasks.roles import ARROW_TYPES, TOOLS, TURNS, Columns, Role

_BATCH_ROWS, _BATCH_CHARACTERS = 8192, 2**20
#: For the kinds of gold that files lay out in several ways.
_GATHERERS = {"tags": entities.sentences, "choice": choices.questions}


@dataclass(frozen=True)
class Staged:
    """All the examples of one file or Hub split."""

    where: str
    path: Path
    inputs: tuple[Role, ...]
    rows: int
    #: How often each label or tag occurs, as it is written.
    labels: Counter[str]
    #: Whether every target is -1, as in test sets whose labels are withheld.
    hidden: bool
    notes: tuple[str, ...]
    #: Where each example is in the file, if that was asked for.
    places: list[str]
    #: Whether its gold answers are numbers such as 2,5.
    has_decimal_commas: bool = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self.path)) as stream:
            yield from pa.ipc.open_stream(stream)


def stage_records(
    records: Iterator[Record], source: Source, where: str, path: Path, file: File | None
) -> Staged:
    shape, remarks = source.shape, list[str]()
    if gather := _GATHERERS.get(shape.target.kind):
        records = gather(records, where, remarks)
    records = conversations(with_lists_read(records, source, where, file, remarks), shape, where)
    places: list[str] = []
    if source.slices:
        records = _noting_places(records, places)
    if (first := next(records, None)) is None:
        raise InputError(f"{where}: there are no examples in it.")
    inputs, target = tuple(role for role in shape.inputs if role.name in first[1]), shape.target
    extras = (role for role in (TURNS, TOOLS) if role.name in first[1])
    roles = (*inputs, *shape.clean_inputs, *extras, target)
    solutions = Solutions(file)
    steps = {
        role.name: solutions if role.kind == "solution" else values.converter(role.kind, shape)
        for role in roles
    }
    examples = _examples(chain([first], records), steps, target, where, file)
    rows, empty, hidden, counts = 0, 0, True, Counter[str]()
    schema = _schema(roles, shape)
    with pa.OSFile(str(path), "w") as sink, pa.ipc.new_stream(sink, schema) as writer:
        for chunk in _chunks(examples):
            columns = dict(zip((r.name for r in roles), zip(*chunk, strict=True), strict=True))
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
                raise InputError(
                    f"{where}: there are more distinct labels than the limit of "
                    f"{limits.LABELS:,}. Check which column {target.name!r} is read from."
                )
    if target.is_stratified and not counts:
        raise InputError(f"{where}: no example has a label. Check the {target.name!r} column.")
    notes = [*(file.notes if file else ()), *remarks, *solutions.notes(where)]
    if empty:
        notes.append(f"{where}: empty texts are kept as examples, and it has {empty:,}.")
    has_commas = solutions.has_decimal_commas
    return Staged(where, path, inputs, rows, counts, hidden, tuple(notes), places, has_commas)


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
    steps: Mapping[str, Callable[[Any], Any]],
    target: Role,
    where: str,
    file: File | None,
) -> Iterator[tuple[Any, ...]]:
    """Each record's values. `steps` converts each role's, and ends with the target's."""
    check = values.CHECKS.get(target.kind)
    for place, record in records:
        if len(record) != len(steps):
            odd = min(record.keys() ^ steps.keys())
            raise InputError(
                f"{where}, {place}: only some records have {odd!r}. Give it in all or in none."
            )
        example = []
        try:
            for name, convert in steps.items():
                example.append(convert(record[name]))
            if check:
                check(example[-1], example[-2])
        except ValueError as error:
            raise InputError(f"{where}, {place}: {name!r} {error}") from None
        yield tuple(example)
    reader = steps[target.name]
    if isinstance(reader, values.TagLists) and reader.tags.doubt:
        raise InputError(f"{where}: {reader.tags.doubt}")
    is_settled = file and file.decimal_commas
    if isinstance(reader, values.Numbers) and reader.doubtful and not is_settled:
        raise InputError(
            f"{where}: the label {reader.doubtful} may have a decimal comma or a thousands "
            "separator, and no other settles it. Use decimal points and no separators."
        )


def _chunks(examples: Iterable[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    chunk, size = [], 0
    for example in examples:
        chunk.append(example)
        for value in example:
            size += len(value if isinstance(value, str) else repr(value))
        if size >= _BATCH_CHARACTERS or len(chunk) == _BATCH_ROWS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _group(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
