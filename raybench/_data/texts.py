"""The texts of a file that needs no labels."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from raybench._data import limits
from raybench._data.columns import OTHERS, Column, other, positional
from raybench._data.files import File, extension
from raybench._data.formats import TABLES, conll, delimited, dialect, format_of, json_records, plain
from raybench._data.formats.annotation_exports import is_in_pieces
from raybench._data.targets import values
from raybench._data.targets.conversations import as_messages
from raybench._tasks import users_text
from raybench._tasks.roles import Role

_CONLL_EXTENSIONS = (".conll", ".iob", ".iob2", ".bio")
_SQUAD_QUESTIONS = Column(Role(other("qas"), "text"), ("qas",), required=False, extra=True)


def read_texts(
    path: Path, columns: Sequence[str | None], encoding: str | None = None
) -> list[list[str]]:
    """One list of texts for each of `columns`: a name, a position, or None for the default."""
    file = File(path, encoding)
    module, wanted = find_texts(file, columns)
    is_unknown = module is delimited and extension(path) not in TABLES and list(columns) == [None]
    if (
        is_unknown
        and not dialect.has_header(file, wanted)
        and not all("\t" in line for line in file.head(limits.HEAD))
    ):
        module = plain
    texts: dict[str, list[str]] = {column.role.name: [] for column in wanted}
    for place, record in module.read(file, wanted):
        for role, value in record.items():
            try:
                texts[role].append(values.text(whole_text(value)))
            except ValueError as error:
                raise file.error(f"the {role} {error}", place) from None
    return list(texts.values())


def whole_text(cell: Any) -> Any:
    if isinstance(cell, list) and (messages := as_messages(cell)):
        return users_text(messages)
    return "".join(piece["text"] for piece in cell) if is_in_pieces(cell) else cell


def find_texts(
    file: File, names: Sequence[str | None], *, annotated: bool = False
) -> tuple[ModuleType, list[Column]]:
    """The module that reads the file, and the columns to ask it for.

    With `annotated`, they include those that may hold offsets into the text.
    """
    columns = []
    for index, name in enumerate(names):
        role = Role("corrected text" + "'" * (index - 1) if index else "text", "text")
        if name is not None and name.isdecimal():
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
    # Nothing points into a question, even where it starts with its answer's words.
    if annotated and (squad or not columns[0].is_named("question")):
        columns.append(_SQUAD_QUESTIONS if squad else OTHERS)
    return module, columns
