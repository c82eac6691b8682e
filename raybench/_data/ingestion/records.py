"""The columns that a data set needs, and their raw values in one file or Hub split."""

from collections.abc import Iterator
from pathlib import Path

from raybench._data.columns import Column, Record, positional, wanted
from raybench._data.files import File
from raybench._data.formats import conll, delimited, read_records
from raybench._data.ingestion import hub, unlabelled
from raybench._data.ingestion.bfcl import ID, with_accepted_calls
from raybench._data.retrieval import queries
from raybench._data.source import Source
from raybench._data.targets.choices import choice_columns
from raybench._data.targets.entities import entity_columns
from raybench._errors import InputError
from raybench._tasks.roles import TOOLS, Role

#: For the kinds of gold that files lay out in several ways.
_FINDERS = {"tags": entity_columns, "choice": choice_columns}
_PASSAGE = Column(
    Role("passage", "text", optional=True),
    ("passage", "context", "article", "paragraph", "story", "support"),
    required=False,
    extra=True,
)


def raw_examples(
    source: Source, file: File | None, split: str, scratch: Path, *, is_tested: bool
) -> Iterator[Record]:
    """Without a file, those of the Hub's split."""
    shape = source.shape
    if source.unlabelled and is_tested:
        columns = unlabelled.input_columns(source)
        read = file and unlabelled.read_inputs(file, columns)
        return unlabelled.with_stand_ins(read or hub.read(source, split, columns, scratch), shape)
    if (source.answers or source.expects_no_calls) and is_tested and file:
        text, *others = (column for column in _columns(source) if column.role != shape.target)
        read = read_columns(source, file, split, scratch, [text, ID, *others])
        return with_accepted_calls(read, source)
    if shape.has_corpus and file:
        return queries.judged_queries(source, file)
    return _noting_a_passage(read_columns(source, file, split, scratch, _columns(source)), file)


def read_columns(
    source: Source, file: File | None, split: str, scratch: Path, columns: list[Column]
) -> Iterator[Record]:
    if file:
        usual = conll if source.shape.file_format == "conll" else delimited
        return read_records(file, columns, usual)
    if source.hub is None:
        raise InputError(f"{source.name}: fine-tuning needs training data. Give `train`.")
    return hub.read(source, split, columns, scratch)


def _columns(source: Source) -> list[Column]:
    shape, aliases = source.shape, {**source.shape.aliases, **source.aliases}
    if finder := _FINDERS.get(shape.target.kind):
        columns = finder(source.name, source.columns, aliases)
    else:
        roles = (*shape.inputs, shape.target, *([TOOLS] if shape.calls_tools else []))
        columns = wanted(source.name, roles, source.columns, aliases)
    may_have_a_passage = shape.asks_a_question and not (positional(columns) or source.hub)
    return [*columns, _PASSAGE] if may_have_a_passage else columns


def _noting_a_passage(records: Iterator[Record], file: File | None) -> Iterator[Record]:
    for place, record in records:
        if record.pop(_PASSAGE.role.name, None) and file:
            file.note(
                "it has a passage that the model does not get. To put it before the question, give "
                "a list of columns for that role, as in `columns: {question: [passage, question]}`."
            )
        yield place, record
