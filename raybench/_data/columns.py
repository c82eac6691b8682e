"""Finding each role's column, by name or by position."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from reprlib import Repr
from typing import Any
from unicodedata import normalize

from raybench._errors import InputError, suggest
from raybench._tasks.roles import Role

#: Where a record is in its file ("line 7"), and its raw values by role.
Record = tuple[str, dict[str, Any]]
#: A record's new raw values by role, for the roles that change.
Change = dict[str, Any]

_BRIEF = Repr()
_BRIEF.maxstring, _BRIEF.maxlist = 60, 12
#: A user's value as a message shows it: quoted, and cut short.
brief = _BRIEF.repr


@dataclass(frozen=True)
class Column:
    """A role, and the names or the position under which to look for it."""

    role: Role
    names: tuple[str, ...]
    position: int | None = None
    required: bool = True
    #: Read only if it is there and no role has taken it. Such columns come last.
    extra: bool = False

    def is_named(self, name: Any) -> bool:
        return _fold(name) in map(_fold, self.names)


#: Stands for every column that no role has taken. Each is then read under `other(name)`.
OTHERS = Column(Role("others", "text", optional=True), (), required=False, extra=True)


def other(name: Any) -> str:
    return f"column {brief(_fold(name))}"


def wanted(
    name: str,
    roles: Sequence[Role],
    given: Mapping[str, str | int],
    aliases: Mapping[str, tuple[str, ...]],
) -> list[Column]:
    """The columns to look for, from what the user and the catalogue say of each role."""
    known = [role.name for role in roles]
    if unknown := given.keys() - set(known):
        key = min(unknown)
        raise InputError(f"{name}: `columns` has no role {key!r}. {suggest(key, known)}")
    by_position = any(isinstance(choice, int) for choice in given.values())
    columns = []
    for role in roles:
        choice = given.get(role.name)
        defaults = (role.name, *aliases.get(role.name, ()))
        if isinstance(choice, int) and choice >= 0:
            columns.append(Column(role, defaults, position=choice))
        elif not by_position:
            names = defaults if choice is None else (str(choice),)
            columns.append(Column(role, names, required=choice is not None or not role.optional))
        elif choice is not None or not role.optional:
            raise InputError(
                f"{name}: a position means that the file has no header, "
                f"so give {role.name!r} a position too, counting from 0."
            )
    return columns


def positional(columns: Sequence[Column]) -> bool:
    return columns[0].position is not None


def essential(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.required]


def wants_entities(columns: Sequence[Column]) -> bool:
    return columns[0].role.kind == "tokens"


def likeness(columns: Sequence[Column], row: Sequence[Any]) -> tuple[int, bool]:
    """Ranks the rows that might be the header. A title may be a column's name, but stands alone."""
    names = list(filter(str.strip, (str(cell) for cell in row if cell is not None)))
    folded = set(map(_fold, set(names)))
    named = [not folded.isdisjoint(map(_fold, column.names)) for column in essential(columns)]
    return sum(named), len(names) > 1


def locate(columns: Sequence[Column], header: Sequence[Any], where: str) -> dict[str, int]:
    """The index in `header` of each role that it has."""
    found: dict[str, int] = {}
    for column in columns:
        role, places = column.role.name, _places(column, header)
        if column.extra:
            found |= _extras(column, header, set(found.values()), positional(columns))
            continue
        if len(places) > 1:
            raise InputError(
                f"{where}: {len(places)} columns are named {brief(header[places[0]])}. "
                "Rename all but one."
            )
        if places:
            found[role] = places[0]
        elif column.position is not None:
            raise InputError(
                f"{where}: there is no column at position {column.position} for {role!r}, "
                f"only {brief(list(header))}. Positions count from 0. Give `format` if the file "
                "has a title, another separator, or lines of a label and a text (`fasttext`)."
            )
        elif column.required:
            raise InputError(
                f"{where}: there is no column {' or '.join(map(repr, column.names))}, only "
                f"{brief(list(header))}. Name the {role} column (`columns` in a job, --column in "
                "a command), or give its position from 0 if the file has no header. If these are "
                "not its columns, give its `format`."
            )
    if len(set(found.values())) < len(found):
        raise InputError(f"{where}: two roles share one column. Give each role its own.")
    return found


def refuse_header(columns: Sequence[Column], row: Sequence[Any], where: str) -> None:
    """Stop a header from being read as the first example when columns are given by position."""
    named = [c.is_named(row[c.position]) for c in columns if c.position is not None]
    # A token may well be "word" or "text".
    if all(named[:2]) if wants_entities(columns) else any(named):
        raise InputError(
            f"{where}: {brief(list(row))} is a header, but positions mean that the file has "
            "none. Give the columns by name, or `format: {skip: 0}` if that is an example."
        )


def blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def empty_row(cells: Collection[Any]) -> bool:
    """Whether a record is padding. With one column, it is an empty text instead."""
    return len(cells) != 1 and blank(cells)


def _extras(
    column: Column, header: Sequence[Any], taken: Collection[int], headless: bool
) -> dict[str, int]:
    if column is not OTHERS:
        free = [at for at in _places(column, header) if at not in taken]
        return {column.role.name: free[0]} if free else {}
    return {
        other(at if headless else name): at for at, name in enumerate(header) if at not in taken
    }


def _places(column: Column, header: Sequence[Any]) -> list[int]:
    if column.position is not None:
        return [column.position] if column.position < len(header) else []
    for name in column.names:
        if near := [i for i, cell in enumerate(header) if _fold(cell) == _fold(name)]:
            return [i for i in near if header[i] == name] or near
    return []


def _fold(name: Any) -> str:
    return " ".join(normalize("NFC", str(name)).replace("_", " ").split()).casefold()
