"""Finding each role's column, by name or by position."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from raybench._errors import InputError, MissingColumn, suggest
from raybench._tasks.roles import Role
from raybench._wording import brief

#: Where a record is in its file ("line 7"), and its raw values by role.
Record = tuple[str, dict[str, Any]]
#: A record's new raw values by role, for the roles that change.
Change = dict[str, Any]

#: A column's name may end in `:each` or `:joined`, to say how its lists are read.
EACH, JOINED = "each", "joined"
#: In the role of each column that a text is joined from, as in `text, part 2`.
PART = ", part "


class Picked(list[Any]):
    """The value of one key in each of a list's `objects`."""

    objects: list[Any]


@dataclass(frozen=True)
class Column:
    """A role, and the names or the position under which to look for it."""

    role: Role
    names: tuple[str, ...]
    position: int | None = None
    required: bool = True
    #: Read only if it is there and no role has taken it. Such columns come last.
    extra: bool = False
    #: Whether another role may read the same column. It may if the user chose the column.
    may_share: bool = False

    def is_named(self, name: Any) -> bool:
        return _fold(name) in map(_fold, self.names)

    def is_in(self, record: Mapping[Any, Any]) -> bool:
        """Whether the record has its name, or the first key of its path."""
        return any(
            self.is_named(name) or (isinstance(value, dict | list) and path_in(self, name))
            for name, value in record.items()
        )


#: Stands for every column that no role has taken. Each is read under `other_role(name)`.
OTHERS = Column(Role("others", "text", optional=True), (), required=False, extra=True)


def other_role(name: Any) -> str:
    return f"column {brief(_fold(name))}"


def split_reading(column: Any) -> tuple[Any, str | None]:
    name, _, reading = str(column).rpartition(":")
    if name and reading in (EACH, JOINED):
        return int(name) if name.isdecimal() else name, reading
    return column, None


def wanted_columns(
    name: str,
    roles: Sequence[Role],
    given: Mapping[str, Any],
    aliases: Mapping[str, tuple[str, ...]],
) -> list[Column]:
    """The columns to look for, from what the user and the catalogue say of each role."""
    known = [role.name for role in roles]
    if unknown := given.keys() - set(known):
        key = min(unknown)
        raise InputError(f"{name}: `columns` has no role {key!r}. {suggest(key, known)}")
    roles, given = _in_parts(roles, given)
    given = {role: split_reading(choice)[0] for role, choice in given.items()}
    by_position = any(isinstance(choice, int) for choice in given.values())
    columns = []
    for role in roles:
        choice = given.get(role.name)
        defaults = (role.name, *aliases.get(role.name, ()))
        if isinstance(choice, int) and choice >= 0:
            columns.append(Column(role, defaults, position=choice, may_share=True))
        elif not by_position:
            names = defaults if choice is None else (str(choice),)
            is_chosen = choice is not None
            is_required = is_chosen or not role.optional
            columns.append(Column(role, names, required=is_required, may_share=is_chosen))
        elif choice is not None or not role.optional:
            raise MissingColumn(
                f"{name}: a position means that the file has no header, "
                f"so give {role.name!r} a position too, counting from 0."
            )
    return columns


def _in_parts(roles: Sequence[Role], given: Mapping[str, Any]) -> tuple[list[Role], dict[str, Any]]:
    """A text that is joined from several columns has a role for each, until they are joined."""
    every, chosen = list[Role](), dict(given)
    for role in roles:
        if isinstance(given.get(role.name), list):
            for number, column in enumerate(chosen.pop(role.name), 1):
                every.append(Role(f"{role.name}{PART}{number}", "text"))
                chosen[every[-1].name] = column
        else:
            every.append(role)
    return every, chosen


def path_in(column: Column, name: Any) -> list[str]:
    """The keys that lead to a column's value inside the file's column of this name."""
    if column.is_named(name) or column.position is not None:
        return []
    paths = (path.split(".") for path in column.names)
    return next((rest for first, *rest in paths if _fold(first) == _fold(name)), [])


def dig(value: Any, path: Sequence[str], where: str) -> Any:
    """A number picks an item of a list, and a key is looked up in each of its items."""
    for depth, key in enumerate(path):
        if isinstance(value, list) and not key.isdecimal():
            picked = Picked(dig(item, path[depth:], where) for item in value)
            picked.objects = value
            return picked
        value = value[key_in(value, key, where)]
    return value


def key_in(value: Any, key: str, where: str) -> Any:
    if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
        return int(key)
    if isinstance(value, dict) and (found := _places(Column(OTHERS.role, (key,)), list(value))):
        return list(value)[found[0]]
    held = brief(list(value) if isinstance(value, dict) else value)
    raise MissingColumn(
        f"{where}: a column's path leads to {key!r}, but there is only {held}. Correct it."
    )


def positional(columns: Sequence[Column]) -> bool:
    return columns[0].position is not None


def required(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.required]


def wants_entities(columns: Sequence[Column]) -> bool:
    return columns[0].role.kind == "tokens"


def header_rank(columns: Sequence[Column], row: Sequence[Any]) -> tuple[int, bool]:
    """How like the header a row is: how many of the columns it names, and whether it has several
    cells. A title may name a column too, but is the only cell in its row."""
    names = list(filter(str.strip, (str(cell) for cell in row if cell is not None)))
    folded = set(map(_fold, set(names)))
    named = [not folded.isdisjoint(map(_fold, column.names)) for column in required(columns)]
    return sum(named), len(names) > 1


def find_columns(
    columns: Sequence[Column], header: Sequence[Any], where: str, *, nested: bool = False
) -> dict[str, int]:
    """The index in `header` of each role that it has. With `nested`, a name may be a path."""
    found: dict[str, int] = {}
    for column in columns:
        role, places = column.role.name, _places(column, header)
        if nested and not places and column.position is None:
            roots = tuple(name.partition(".")[0] for name in column.names if "." in name)
            places = _places(replace(column, names=roots), header)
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
            raise MissingColumn(
                f"{where}: there is no column at position {column.position} for {role!r}, "
                f"only {brief(list(header))}. Positions count from 0. Give `format` if the file "
                "has a title, another separator, or lines of a label and a text (`fasttext`)."
            )
        elif column.required:
            otherwise = (
                "A dot leads into a nested value, as in question.stem."
                if nested
                else "If the file has no header, give its position from 0. If these are not its "
                "columns, give its `format` in a job."
            )
            if column.role.is_categorical:
                otherwise += " With no labels, give `unlabelled`."
            raise MissingColumn(
                f"{where}: there is no column {' or '.join(map(repr, column.names))}, only "
                f"{brief(list(header))}.",
                f"Name the {role} column (`columns` in a job, --column in a command). {otherwise}",
            )
    for column in columns:
        if (role := column.role.name) not in found or column.may_share:
            continue
        place = found[role]
        if list(found.values()).count(place) > 1 and not path_in(column, header[place]):
            raise InputError(
                f"{where}: two roles share one column. Name the {role} column, even if it is "
                "that one."
            )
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
    """Whether a record is only padding. In a file of one column, a blank cell is an empty text."""
    return len(cells) != 1 and blank(cells)


def _extras(
    column: Column, header: Sequence[Any], taken: Collection[int], headless: bool
) -> dict[str, int]:
    if column is not OTHERS:
        free = [at for at in _places(column, header) if at not in taken]
        return {column.role.name: free[0]} if free else {}
    return {
        other_role(at if headless else name): at
        for at, name in enumerate(header)
        if at not in taken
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
