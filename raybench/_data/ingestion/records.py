"""The columns that a data set needs, and their raw values in one file or Hub split."""

from collections.abc import Iterator
from pathlib import Path

from raybench._data.columns import Column, Record, positional, wanted_columns
from raybench._data.files import File, Origin
from raybench._data.formats import conll, delimited, read_records
from raybench._data.ingestion import unlabelled
from raybench._data.ingestion.bfcl import ID, with_accepted_calls
from raybench._data.ingestion.hub import HubSplit
from raybench._data.parsing.choices import choice_columns
from raybench._data.parsing.entities import entity_columns
from raybench._data.retrieval import queries
from raybench._data.source import Source
from raybench._errors import InputError
from raybench._tasks.roles import TOOLS, Role

#: Files lay these kinds of gold out in several ways, so each has its own columns to look for.
_FINDERS = {"tags": entity_columns, "choice": choice_columns}
_PASSAGE = Column(
    Role("passage", "text", optional=True),
    ("passage", "context", "article", "paragraph", "story", "support"),
    required=False,
    extra=True,
)


def origin_of(source: Source, path: Path | None, split: str, scratch: Path) -> File | HubSplit:
    """One of a data set's files or, without a path, one of its splits on the Hub."""
    if path:
        return File.of(source, path)
    if source.hub is None:
        raise InputError(f"{source.name}: fine-tuning needs training data. Give `train`.")
    return HubSplit(source, split, scratch)


def raw_examples(source: Source, origin: File | HubSplit, *, is_tested: bool) -> Iterator[Record]:
    shape = source.shape
    if source.unlabelled and is_tested:
        return unlabelled.with_stand_ins(source, origin)
    if (source.answers or source.expects_no_calls) and is_tested and isinstance(origin, File):
        text, *others = (column for column in _columns(source) if column.role != shape.target)
        return with_accepted_calls(read_columns(source, origin, [text, ID, *others]), source)
    if shape.has_corpus and isinstance(origin, File):
        return queries.judged_queries(source, origin)
    return _noting_a_passage(read_columns(source, origin, _columns(source)), origin)


def read_columns(
    source: Source, origin: File | HubSplit, columns: list[Column]
) -> Iterator[Record]:
    if isinstance(origin, HubSplit):
        return origin.read(columns)
    usual = conll if source.shape.file_format == "conll" else delimited
    return read_records(origin, columns, usual)


def _columns(source: Source) -> list[Column]:
    shape, aliases = source.shape, {**source.shape.aliases, **source.aliases}
    if finder := _FINDERS.get(shape.target.kind):
        columns = finder(source.name, source.columns, aliases)
    else:
        roles = (*shape.inputs, shape.target, *([TOOLS] if shape.calls_tools else []))
        columns = wanted_columns(source.name, roles, source.columns, aliases)
    may_have_a_passage = shape.asks_a_question and not (positional(columns) or source.hub)
    return [*columns, _PASSAGE] if may_have_a_passage else columns


def _noting_a_passage(records: Iterator[Record], origin: Origin) -> Iterator[Record]:
    for place, record in records:
        if record.pop(_PASSAGE.role.name, None):
            origin.note(
                "it has a passage that the model does not get. To put it before the question, give "
                "a list of columns for that role, as in `columns: {question: [passage, question]}`."
            )
        yield place, record
