"""The documents that retrieval searches, as parts of `id` and `text`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from raybench._data.columns import Column, Record, wanted_columns
from raybench._data.files import File
from raybench._data.formats import read_records
from raybench._data.parsing import values
from raybench._data.parsing.lists import with_parts_joined
from raybench._data.parts import in_groups, write_parts
from raybench._data.source import Source, Split
from raybench._tasks import HARD_TO_SPLIT
from raybench._tasks.roles import Role
from raybench._wording import brief

_ID, _TEXT, _TITLE = Role("id", "text"), Role("text", "text"), Role("title", "text", optional=True)
_ALIASES = {"id": ("_id", "doc_id", "docid", "document_id"), "text": ("contents",)}
#: A part is what one worker embeds at a time, and the most that an interrupted run loses.
PART_CHARACTERS = 2**19


def write_corpus(source: Source, file: File, folder: Path) -> tuple[Split, dict[str, int]]:
    """What was written, and a hash of each document's text by its id."""
    ids: dict[str, int] = {}
    records = with_parts_joined(read_records(file, corpus_columns(source)), file)
    split = write_documents(_documents(records, file, ids), folder)
    if not split.characters:
        raise file.error("there are no documents with any text in it.")
    return split, ids


def write_documents(documents: Iterable[dict[str, str]], folder: Path) -> Split:
    other_scripts = 0

    def batch(part: list[dict[str, str]]) -> pa.RecordBatch:
        nonlocal other_scripts
        texts = (document["text"] for document in part if not document["text"].isascii())
        other_scripts += sum(bool(HARD_TO_SPLIT.search(text)) for text in texts)
        return pa.RecordBatch.from_pylist(part)

    parts = in_groups(documents, lambda row: len(row["id"]) + len(row["text"]), PART_CHARACTERS)
    split = write_parts(map(batch, parts), [_TEXT], _ID, folder, part_bytes=1)
    return replace(split, in_other_scripts=other_scripts)


def corpus_columns(source: Source) -> list[Column]:
    given = {
        role: source.columns[role] for role in ("id", "text", "title") if role in source.columns
    }
    return wanted_columns(source.name, (_ID, _TEXT, _TITLE), given, _ALIASES)


def _documents(
    records: Iterable[Record], file: File, ids: dict[str, int]
) -> Iterator[dict[str, str]]:
    for place, record in records:
        with file.cell(place, "id"):
            name = values.identifier(record.get("id"))
        with file.cell(place, "text"):
            # As in BEIR and MTEB, the title is the start of the text.
            text = f"{values.text(record.get('title'))} {values.text(record.get('text'))}".strip()
        if name in ids:
            raise file.error(
                f"a second document has the id {brief(name)}. Give each its own.", place
            )
        ids[name] = hash(values.text(record.get("text")).strip())
        yield {"id": name, "text": text}
