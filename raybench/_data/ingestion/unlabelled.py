"""Test examples without labels. Each has a stand-in while it is read, and a null once stored."""

import re
from collections.abc import Iterator
from itertools import islice
from types import ModuleType
from typing import Any

from raybench._data import limits
from raybench._data.columns import (
    OTHERS,
    Column,
    Record,
    blank,
    other_role,
    positional,
    wanted_columns,
)
from raybench._data.files import File, extension
from raybench._data.formats import conll, delimited, fasttext, first_record, format_of, plain
from raybench._data.ingestion.hub import HubSplit
from raybench._data.parsing.choices import choice_columns
from raybench._data.parsing.literals import parsed
from raybench._data.source import Source
from raybench._tasks.roles import TOOLS, Kind

_STAND_INS: dict[Kind, Any] = {
    "labels": ["-"],
    "judgements": {"document": ["-"], "grade": [1]},
}
#: The columns of a log that never hold a label, as `other_role` spells them.
_BOOKKEEPING = re.compile(
    r"column '(|unnamed: 0|index|uuid|(date|time) ?(time|stamp)?|(created|sent|received)( ?at)?"
    r"|((message|user|sender|customer|session|conversation|chat|ticket|request) ?)?id)'"
)


def _input_columns(source: Source) -> list[Column]:
    shape, given = source.shape, dict(source.columns)
    if shape.target.kind == "choice":
        position = isinstance(given.get("question"), int)
        return choice_columns(source.name, given | {"label": 0 if position else ""}, {})[:-1]
    if shape.has_corpus and "query" in given:
        given["text"] = given["query"]
    roles = (*shape.inputs, TOOLS) if shape.calls_tools else shape.inputs
    given = {role.name: given[role.name] for role in roles if role.name in given}
    aliases = {"tokens": ("text",), **shape.aliases, **source.aliases}
    return wanted_columns(source.name, roles, given, aliases)


def _read_inputs(file: File, columns: list[Column]) -> Iterator[Record]:
    """A .txt file has a text on each line."""
    module = _format_of(file, columns)
    for place, record in module.read(file, columns):
        if record and not (module is plain and blank(record.values())):
            yield place, record


def has_only_inputs(source: Source) -> bool:
    """Whether the test file has nothing that could be a label."""
    if not source.test or source.answers:
        return False
    file, columns = File.of(source, source.test), _input_columns(source)
    module = _format_of(file, columns)
    if module in (conll, fasttext) or (module is plain and positional(columns)):
        return False
    if not first_record(file, columns, module):
        return False
    head = [record for _, record in islice(_read_inputs(file, [*columns, OTHERS]), limits.HEAD)]
    # Lines that all have a tab are a table whose header is missing.
    is_a_table = all("\t" in str(next(iter(record.values()))) for record in head)
    known = {column.role.name for column in columns} | set(map(other_role, source.slices))
    further = {name for record in head for name in record} - known
    # Queries or requests with tools that have only an id have their gold in another file.
    lacks_answers = further == {other_role("id")} and (
        source.shape.has_corpus or TOOLS.name in head[0]
    )
    return not (is_a_table or lacks_answers) and all(map(_BOOKKEEPING.fullmatch, further))


def _format_of(file: File, columns: list[Column]) -> ModuleType:
    usual = {".txt": plain, ".conll": conll}.get(extension(file.path), delimited)
    return format_of(file, columns, usual)


def with_stand_ins(source: Source, origin: File | HubSplit) -> Iterator[Record]:
    target, columns = source.shape.target, _input_columns(source)
    records = _read_inputs(origin, columns) if isinstance(origin, File) else origin.read(columns)
    for place, record in records:
        stand_in = _STAND_INS.get(target.kind, "0")
        if target.kind == "tags":
            cell = parsed(record["tokens"])
            record["tokens"] = cell if isinstance(cell, list) else str(cell or "").split()
            stand_in = ["O"] * len(record["tokens"])
        elif target.kind == "answers":
            context = str(record["context"] or "")
            stand_in = [
                {"text": word, "answer_start": context.find(word)} for word in context.split()[:1]
            ]
        yield place, record | {target.name: stand_in}
