"""The texts of a file that needs no labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from raybench._data import limits
from raybench._data.columns import EACH, OTHERS, Column, other_role, positional, split_reading
from raybench._data.files import File, extension
from raybench._data.formats import TABLES, conll, delimited, dialect, format_of, json_records, plain
from raybench._data.parsing import values
from raybench._data.parsing.conversations import turns_in
from raybench._data.parsing.lists import EXAMPLES, whole_text
from raybench._tasks import users_text
from raybench._tasks.messages import as_messages
from raybench._tasks.roles import Role

_CONLL_EXTENSIONS = (".conll", ".iob", ".iob2", ".bio")
_SQUAD_QUESTIONS = Column(Role(other_role("qas"), "text"), ("qas",), required=False, extra=True)


def read_texts(
    path: Path, columns: Sequence[str | None], encoding: str | None = None
) -> list[list[str]]:
    """One list of texts for each of `columns`: a name, a position, or None for the default."""
    texts: list[list[str]] = [[] for _ in columns]
    for index, text in _texts(File(path, encoding), columns):
        texts[index].append(text)
    return texts


def each_text(path: Path, column: str | None, encoding: str | None = None) -> Iterator[str]:
    """The texts of one column, without holding them all."""
    return (text for _, text in _texts(File(path, encoding), [column]))


def _texts(file: File, columns: Sequence[str | None]) -> Iterator[tuple[int, str]]:
    """Each text, after the index of its column."""
    module, wanted = find_texts(file, columns)
    if module is delimited and extension(file.path) not in TABLES and list(columns) == [None]:
        has_tabs = all("\t" in line for line in file.head(limits.HEAD))
        module = delimited if has_tabs or dialect.has_header(file, wanted) else plain
    (name, reading), *others = map(split_reading, columns)
    are_examples = not others and (reading == EACH or (not reading and EXAMPLES.search(str(name))))
    indexes = {column.role.name: index for index, column in enumerate(wanted)}
    for place, record in module.read(file, wanted):
        for role, value in record.items():
            is_several = are_examples and isinstance(value, list) and not turns_in(value)
            with file.cell(place, role):
                for item in value if is_several else [value]:
                    yield indexes[role], values.text(running_text(item))


def running_text(cell: Any) -> Any:
    """A conversation's user turns, or a text's pieces, as one text. Any other cell as it is."""
    return users_text(as_messages(turns)) if (turns := turns_in(cell)) else whole_text(cell)


def find_texts(
    file: File, names: Sequence[str | None], *, annotated: bool = False
) -> tuple[ModuleType, list[Column]]:
    """The module that reads the file, and the columns to ask it for.

    With `annotated`, they include those that may hold offsets into the text.
    """
    columns = []
    for index, (name, _) in enumerate(map(split_reading, names)):
        role = Role("corrected text" + "'" * (index - 1) if index else "text", "text")
        if str(name).isdecimal():
            columns.append(Column(role, ("text",), position=int(name)))
        else:
            columns.append(Column(role, (name,) if name else ("text", "tokens")))
    if len({column.position is None for column in columns}) > 1:
        raise file.error("give every column by name, or every column by position.")
    by_default, suffix = list(names) == [None], extension(file.path)
    otherwise: ModuleType = plain if by_default and suffix == ".txt" else delimited
    if suffix in _CONLL_EXTENSIONS and (by_default or positional(columns)):
        otherwise = conll
    module = format_of(file, columns, otherwise)
    squad = module is json_records and json_records.is_squad(file)
    if by_default and squad:
        columns = [Column(columns[0].role, ("context", "question"))]
    elif by_default and module is json_records:
        columns = [Column(columns[0].role, (*columns[0].names, *json_records.nested_texts(file)))]
    # Answers' offsets point into the context, so typos in a question must not move them.
    if annotated and (squad or not columns[0].is_named("question")):
        columns.append(_SQUAD_QUESTIONS if squad else OTHERS)
    return module, columns
