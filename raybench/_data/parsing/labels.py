"""One spelling for each label or entity type, and the order that labels are listed in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks.roles import Kind, Role
from raybench._wording import brief


def count(column: pa.Array) -> Counter[str]:
    """How often each label, or each tag, occurs."""
    counts = pc.value_counts(column.flatten() if pa.types.is_list(column.type) else column)
    names, numbers = counts.field("values").to_pylist(), counts.field("counts").to_pylist()
    return Counter(dict(zip(names, numbers, strict=True)))


def ordered(labels: Iterable[str]) -> tuple[str, ...]:
    names = sorted(labels, key=str.casefold)
    if all(re.fullmatch(r"-?[0-9]{1,18}", name) for name in names):
        names.sort(key=int)
    return tuple(names)


def in_one_spelling(labels: Sequence[str]) -> tuple[str, ...]:
    """In order. Of those that differ only in case, the first stays."""
    return ordered({label.casefold(): label for label in reversed(labels)}.values())


def classes(counts: Counter[str], kind: Kind) -> dict[str, int]:
    """The examples of each class, or from IOB2 tags the entities of each type, in order."""
    if kind == "tags":
        return {tag[2:]: counts[tag] for tag in ordered(counts) if tag.startswith("B-")}
    return {label: counts[label] for label in ordered(counts)}


def respellings(counts: Iterable[Counter[str]], kind: Kind) -> dict[str, str]:
    """Maps each variant to its label's commonest spelling in the first split that has the label.

    With the training split first, the test data cannot change what a model is trained on.
    """
    prefix = len("B-") if kind == "tags" else 0
    chosen: dict[str, str] = {}
    changes = {}
    for counter in counts:
        for label, _ in counter.most_common():
            name = label[prefix:]
            if (spelling := chosen.setdefault(name.casefold(), name)) != name:
                changes[label] = label[:prefix] + spelling
    return changes


def respell(batch: pa.RecordBatch, target: Role, changes: dict[str, str]) -> pa.RecordBatch:
    def respelled(column: pa.Array) -> pa.Array:
        if pa.types.is_list(column.type):
            return pa.ListArray.from_arrays(column.offsets, respelled(column.values))
        variant = pc.index_in(column, pa.array(list(changes)))
        return pc.coalesce(pa.array(list(changes.values())).take(variant), column)

    if not changes:
        return batch
    column = respelled(batch[target.name])
    if target.kind == "labels":
        column = pa.array([sorted(set(row)) for row in column.to_pylist()], column.type)
    return batch.set_column(batch.schema.get_field_index(target.name), target.name, column)


def listed(labels: Iterable[str]) -> str:
    return brief(list(labels))[1:-1]
