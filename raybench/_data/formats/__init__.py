"""One module per file format, chosen by the `format` key, the extension or an unmistakable mark.

Each has `read(file, columns)`, which yields records, and `rewrite(file, columns, changes, out)`,
which copies the file with the next of `changes` made to each record.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from raybench._data.columns import Column, Record, positional, wants_entities
from raybench._data.files import File, extension, gzipped
from raybench._data.formats import (
    conll,
    delimited,
    dialect,
    fasttext,
    json_records,
    parquet,
    plain,
    workbook,
)
from raybench._errors import MissingColumn

#: What `format` may name.
FORMATS: dict[str, ModuleType] = {
    "csv": delimited,
    "tsv": delimited,
    "json": json_records,
    "jsonl": json_records,
    "yaml": json_records,
    "parquet": parquet,
    "xlsx": workbook,
    "conll": conll,
    "fasttext": fasttext,
    "text": plain,
}
#: The formats that an extension names.
TABLES = {f".{name}": FORMATS[name] for name in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")}
TABLES |= dict.fromkeys((".ndjson", ".yaml", ".yml"), json_records)
_UNREAD = {".7z", ".arrow", ".bz2", ".numbers", ".ods", ".tar", ".xls", ".xz", ".zip", ".zst"}
_TAGGED = re.compile(
    r"[\ufeff\s]*(<\?xml|<(top|topics?|doc)[ >]|\.I +[0-9]+\s+\.[A-Z]\s)", re.IGNORECASE
)
#: The readers that each setting of `format` applies to.
_SETTINGS = {
    "separator": (delimited,),
    "quoted": (delimited,),
    "skip": (delimited, workbook),
    "records": (json_records,),
    "sheet": (workbook,),
}


def format_of(file: File, columns: Sequence[Column], otherwise: ModuleType) -> ModuleType:
    """The module that reads `file`; `otherwise` where nothing shows its format."""
    suffix = extension(file.path)
    settings = [key for key in _SETTINGS if getattr(file.format, key) is not None]
    if file.format.name:
        module = FORMATS[file.format.name]
    elif suffix in _UNREAD:
        raise file.error(f"{suffix} files are not read. Save it as one of {', '.join(TABLES)}.")
    elif suffix not in TABLES and _TAGGED.match(file.start(200)):
        raise file.error(
            "this is XML, or TREC's or Cranfield's tagged topics or documents, which are not read. "
            'Convert it to JSON Lines such as {"id": "1", "text": "refund"}.'
        )
    elif settings:
        module = TABLES.get(suffix, _SETTINGS[settings[0]][0])
    elif (module := TABLES.get(suffix, otherwise)) in (delimited, plain, conll):
        module = _by_mark(file, columns) or module
    if unused := [key for key in settings if module not in _SETTINGS[key]]:
        raise file.error(f"`{unused[0]}` in `format` means nothing for such a file. Remove it.")
    if module in (parquet, workbook) and gzipped(file.path):
        raise file.error(f"{suffix} files are compressed already. Unpack this one with gunzip.")
    return module


def read_records(
    file: File, columns: Sequence[Column], otherwise: ModuleType = delimited
) -> Iterator[Record]:
    return iter(format_of(file, columns, otherwise).read(file, columns))


def first_record(file: File, columns: Sequence[Column], otherwise: ModuleType = delimited) -> Any:
    """Empty if the file lacks one of the columns."""
    with suppress(MissingColumn):
        return next(read_records(file, columns, otherwise), ("", {}))[1]
    return {}


def _by_mark(file: File, columns: Sequence[Column]) -> ModuleType | None:
    """fastText and CoNLL files go by many extensions, .txt and .tsv among them."""
    if fasttext.recognises(file, columns):
        return fasttext
    if not conll.can_give(columns) or not conll.recognises(file):
        return None
    is_table = extension(file.path) in TABLES
    if wants_entities(columns):
        has_header = is_table and not positional(columns) and dialect.has_header(file, columns)
        return delimited if has_header else conll
    # A table with a token in each row looks like CoNLL. Its header or extension tells them apart.
    if is_table if positional(columns) else dialect.has_header(file, columns):
        return delimited
    file.note("the file has a column of tags, so it was read as CoNLL. --format overrules that.")
    return conll
