"""Where the records are in a JSON document, and what SQuAD's and Prodigy's records mean."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from raybench._data import limits
from raybench._data.columns import Column, positional, required, wants_entities
from raybench._data.files import File
from raybench._data.formats.annotation_exports import is_an_export
from raybench._wording import brief

#: Where a value is in its file, and the value.
JsonEntry = tuple[str, Any]

#: How many objects deep the records are looked for.
_DEPTH = 8


def entries(file: File, document: Any, columns: Sequence[Column]) -> Iterator[JsonEntry]:
    kinds = {column.role.kind for column in columns}
    for number, entry in enumerate(_records(file, document, columns), 1):
        is_article = isinstance(entry, dict) and "paragraphs" in entry
        if is_article and "answers" in kinds:
            yield from _in_article(file, _questions(entry), number)
        elif is_article and kinds == {"text"} and not _fits(entry, columns):
            yield from _in_article(file, _texts(entry, columns[0]), number)
        else:
            yield f"record {number}", entry


def without_rejected(
    file: File, found: Iterable[JsonEntry], columns: Sequence[Column]
) -> Iterator[JsonEntry]:
    """Leaves out what Prodigy's annotator rejected or passed over, unless that is the label."""
    labelled = any(column.role.kind != "text" for column in columns)
    applies = labelled and not any(column.is_named("answer") for column in columns)
    skipped = 0
    for place, record in found:
        if applies and _is_prodigys(record):
            if record.get("answer") in ("reject", "ignore"):
                skipped += 1
                continue
            if not _fits(record, columns):
                record = {"spans": []} | record  # The key is absent where nothing was marked.
        yield place, record
    if skipped:
        file.note(f"records whose `answer` is reject or ignore were left out: {skipped:,}.")


def _is_prodigys(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    tokens = record.get("tokens")
    if isinstance(tokens, list) and tokens and isinstance(tokens[0], dict):
        return True
    return "_task_hash" in record or {"spans", "answer"} <= record.keys()


def _records(file: File, document: Any, columns: Sequence[Column]) -> Iterable[Any]:
    if path := file.format.records:
        for key in path.split("."):
            if not isinstance(document, dict) or key not in document:
                raise file.error(f"`records` is {path!r}, but there is no key {key!r} there.")
            document = document[key]
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise file.error(f"expected a list of records, but found {brief(document)}.")
    if isinstance(document.get("data"), list):
        return list(document["data"])
    if _fits(document, columns):
        return _by_column(document, columns) or [document]
    found = dict(_collections(document, columns, ()))
    # Where no collection has the columns, the only one is read, to say which column it lacks.
    fitting = [at for at, items in found.items() if _any_fits(items, columns)]
    if len(fitting) > 1:
        paths = [".".join([path, *at] if path else at) for at in fitting]
        raise file.error(
            f"there are records under each of {brief(paths)}. "
            f"Choose one, as in `format: {{records: {paths[0]}}}`."
        )
    if not fitting and len(found) != 1:
        return [document]
    (at,) = fitting or found
    if at:
        file.note(f"the records are those under {brief('.'.join(at))}.")
    return found[at]


class _Row(dict[str, Any]):
    """One row of a document that holds whole columns. Changing it changes the document."""

    def __init__(self, columns: dict[str, Any], at: Any) -> None:
        super().__init__({name: cells[at] for name, cells in columns.items()})
        self._columns, self._at = columns, at

    def __setitem__(self, name: str, value: Any) -> None:
        self._columns[name][self._at] = value


def _by_column(document: dict[str, Any], columns: Sequence[Column]) -> list[_Row]:
    """The rows of a document that has a list for each column, or as pandas does, an object."""
    first = next((cells for name, cells in document.items() if columns[0].is_named(name)), None)
    if not isinstance(first, list | dict) or not first:
        return []
    rows = list(first) if isinstance(first, dict) else range(len(first))
    is_one_sentence = wants_entities(columns) and isinstance(first[rows[0]], str)
    if is_one_sentence or (isinstance(first, dict) and not all(map(str.isdecimal, first))):
        return []
    whole = {
        name: cells
        for name, cells in document.items()
        if type(cells) is type(first) and len(cells) == len(first)
        if isinstance(cells, list) or cells.keys() == set(rows)
    }
    return [_Row(whole, at) for at in rows] if _fits(whole, columns) else []


def _collections(
    node: dict[str, Any], columns: Sequence[Column], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each list of records, or object of records by id, with the keys that lead to it."""
    items = list(node.values())
    if all(isinstance(item, dict) for item in items) and _any_fits(items, columns):
        yield path, items
        return
    for key, item in node.items():
        if isinstance(item, list) and item and isinstance(item[0], dict | list):
            yield (*path, key), item
        elif isinstance(item, dict) and len(path) < _DEPTH:
            yield from _collections(item, columns, (*path, key))


def _any_fits(items: list[Any], columns: Sequence[Column]) -> bool:
    return any(_fits(item, columns) for item in items[: limits.HEAD])


def _fits(record: Any, columns: Sequence[Column]) -> bool:
    if positional(columns):
        return isinstance(record, list)
    needed = required(columns)
    has_all = isinstance(record, dict) and all(column.is_in(record) for column in needed)
    return has_all or is_an_export(record)


def _in_article(file: File, found: Iterator[JsonEntry], number: int) -> Iterator[JsonEntry]:
    try:
        for place, record in found:
            yield f"article {number}, {place}", record
    except (KeyError, TypeError, AttributeError) as error:
        raise file.error(
            "in a SQuAD file, each of the `paragraphs` needs `context` and `qas`, and each of "
            f"those `question` and `answers` ({type(error).__name__}: {error}).",
            f"article {number}",
        ) from None


def _questions(article: dict[str, Any]) -> Iterator[JsonEntry]:
    for p, paragraph in enumerate(article["paragraphs"], 1):
        for q, entry in enumerate(paragraph["qas"], 1):
            answers = [] if entry.get("is_impossible") is True else entry["answers"]
            record = {"question": entry["question"], "context": paragraph["context"]}
            yield f"paragraph {p}, question {q}", record | {"answers": answers}


def _texts(article: dict[str, Any], column: Column) -> Iterator[JsonEntry]:
    """The objects that hold a context or a question. A shared context comes once."""
    for p, paragraph in enumerate(article["paragraphs"], 1):
        if not column.is_named("question") or column.is_named("context"):
            yield f"paragraph {p}", paragraph
        if column.is_named("question"):
            for q, entry in enumerate(paragraph["qas"], 1):
                yield f"paragraph {p}, question {q}", entry
