"""JSON Lines, and JSON or YAML documents that hold records."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from raybench._data import limits
from raybench._data.columns import (
    Change,
    Column,
    Record,
    dig,
    empty_row,
    find_columns,
    key_in,
    path_in,
    positional,
)
from raybench._data.files import BOM, File, extension
from raybench._data.formats import annotation_exports
from raybench._data.formats.json_layouts import JsonEntry, entries, without_rejected
from raybench._data.parsing.conversations import CONVERSATION_COLUMNS
from raybench._errors import InputError
from raybench._wording import brief
from raybench._yaml import load_yaml

_NESTED_TEXTS = {
    "data.text": r'"data"\s*:\s*\{',
    "data": r'"data"\s*:\s*\[\s*\{\s*"(text|entity)"',
} | {name: rf'"{name}"\s*:\s*\[' for name in CONVERSATION_COLUMNS}
#: It allows raw tabs and line breaks in strings. `json.loads` would build one for each line.
_DECODER = json.JSONDecoder(strict=False)


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    found = _lines(file) if _is_lines(file) else entries(file, _document(file), columns)
    found = without_rejected(file, annotation_exports.flattened(file, found, columns), columns)
    for place, record, paths in _records(file, found, columns):
        where = f"{file.path}, {place}"
        yield place, {role: dig(record[key], rest, where) for role, (key, *rest) in paths.items()}


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    def apply(found: Iterable[JsonEntry]) -> bool:
        changed = False
        for place, record, paths in _records(file, found, columns):
            for role, value in next(changes).items():
                holder, (key, *rest) = record, paths[role]
                for step in rest:
                    holder = holder[key]
                    key = key_in(holder, step, f"{file.path}, {place}")
                holder[key], changed = value, True
        return changed

    def lines() -> Iterator[str]:
        for number, line in enumerate(file.lines(), 1):
            if line.strip() and apply([("", record := _parse(file, line, number))]):
                ending = line[len(line.rstrip("\r\n")) :]
                line = json.dumps(record, ensure_ascii=line.isascii()) + ending
            yield line

    if _is_yaml(file):
        raise file.error("YAML is read, but not written. Save the examples as JSON or CSV.")
    if _is_lines(file):
        file.write_like(lines(), out)
    else:
        document = _document(file)
        apply(entries(file, document, columns))
        file.write_like([json.dumps(document, ensure_ascii=False), "\n"], out)


def is_squad(file: File) -> bool:
    document = whole_document(file)
    articles = document.get("data") if isinstance(document, dict) else document
    first = articles[0] if isinstance(articles, list) and articles else None
    return isinstance(first, dict) and "paragraphs" in first and "text" not in first


def nested_texts(file: File) -> tuple[str, ...]:
    """Where else its texts may be: in Label Studio's `data`, in pieces, or in messages."""
    start = file.start(limits.TEXT)
    return tuple(name for name, sign in _NESTED_TEXTS.items() if re.search(sign, start))


def whole_document(file: File) -> Any:
    """None for a file of JSON Lines."""
    return None if _is_lines(file) else _document(file)


def _is_yaml(file: File) -> bool:
    return (file.format.name or extension(file.path)[1:]) in ("yaml", "yml")


def _is_lines(file: File) -> bool:
    """`datasets` and pandas write JSON Lines under the extension .json too."""
    if file.format.name or file.format.records or _is_yaml(file):
        return file.format.name == "jsonl"
    if extension(file.path) != ".json":
        return True
    first, _, rest = file.start(limits.LINE).removeprefix(BOM).lstrip().partition("\n")
    try:
        return bool(rest.strip()) and isinstance(json.loads(first), dict | list)
    except (ValueError, RecursionError):
        return False


def _lines(file: File) -> Iterator[JsonEntry]:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace() and line:
            yield f"line {number}", _parse(file, line, number)


def _document(file: File) -> Any:
    text = file.start(limits.DOCUMENT + 1).removeprefix(BOM)
    if len(text) > limits.DOCUMENT:
        raise file.error(
            f"the document is over the limit of {limits.DOCUMENT:,} characters. "
            "Save it as JSON Lines, which may be of any size."
        )
    if not _is_yaml(file):
        return _parse(file, text, None)
    try:
        return annotation_exports.from_rasa(load_yaml(text, limits.YAML_NODES))
    except InputError as error:
        raise file.error(str(error)) from None


def _parse(file: File, text: str, line: int | None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        fix = "Each line must be one whole record. For a single document, give `format: json`."
        raise file.error(
            f"not valid JSON ({error.msg}). {fix if line else 'Correct it or export it again.'}",
            f"line {line}, column {error.pos + 1}"
            if line
            else f"line {error.lineno}, column {error.colno}",
        ) from None
    except (ValueError, RecursionError, MemoryError):
        raise file.error(
            "the JSON is too deeply nested or too large to read.", f"line {line or 1}"
        ) from None


def _records(
    file: File, found: Iterable[JsonEntry], columns: Sequence[Column]
) -> Iterator[tuple[str, Any, dict[str, list[Any]]]]:
    """The entries that are examples, each with the keys that lead to each role's value."""
    kind, layout, keys = list if positional(columns) else dict, None, {}
    for place, record in found:
        if not isinstance(record, kind):
            raise file.error(
                f"expected a JSON {'list' if kind is list else 'object'}, but found "
                f"{brief(record)}. Give columns by name for objects, by position for lists.",
                place,
            )
        if empty_row(record.values() if isinstance(record, dict) else record):
            continue
        names = list(record if isinstance(record, dict) else range(len(record)))
        if names != layout:
            places = find_columns(columns, names, f"{file.path}, {place}", nested=kind is dict)
            layout, keys = names, {role: [names[index]] for role, index in places.items()}
            for column in columns:
                if path := keys.get(column.role.name):
                    path += path_in(column, path[0])
        yield place, record, keys
