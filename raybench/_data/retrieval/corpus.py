"""The documents that retrieval searches, as parts of `id` and `text`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from raybench._data.columns import Column, Record, brief, joined, wanted
from raybench._data.files import File
from raybench._data.formats import read_records
from raybench._data.parts import write_parts
from raybench._data.source import Source, Split
from raybench._data.targets import values
from raybench._tasks import HARD_TO_SPLIT
from raybench._tasks.roles import Role

_ID, _TEXT, _TITLE = Role("id", "text"), Role("text", "text"), Role("title", "text", optional=True)
_ALIASES = {"id": ("_id", "doc_id", "docid", "document_id"), "text": ("contents",)}
#: A part is what one worker embeds at a time, and the most that an interrupted run loses.
PART_CHARACTERS = 2**19


def write_corpus(source: Source, folder: Path, notes: list[str]) -> tuple[Split, dict[str, int]]:
    """What was written, and a hash of each document's text by its id."""
    assert source.corpus
    file, ids = File.of(source, source.corpus), dict[str, int]()
    records = joined(read_records(file, corpus_columns(source)), values.text, str(file.path))
    split = write_documents(_documents(records, file, ids), folder)
    if not split.characters:
        raise file.error("there are no documents with any text in it.")
    notes += file.notes
    return split, ids


def write_documents(documents: Iterable[dict[str, str]], folder: Path) -> Split:
    other_scripts = 0

    def counted(batch: pa.RecordBatch) -> pa.RecordBatch:
        nonlocal other_scripts
        texts = batch["text"].to_pylist() if len(batch) else ()
        other_scripts += sum(not one.isascii() and bool(HARD_TO_SPLIT.search(one)) for one in texts)
        return batch

    split = write_parts(map(counted, _batches(documents)), [_TEXT], _ID, folder, 1)
    return replace(split, in_other_scripts=other_scripts)


def corpus_columns(source: Source) -> list[Column]:
    given = {name: one for name, one in source.columns.items() if name in ("id", "text", "title")}
    return wanted(source.name, (_ID, _TEXT, _TITLE), given, _ALIASES)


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


def _batches(documents: Iterable[dict[str, str]]) -> Iterator[pa.RecordBatch]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document["id"]) + len(document["text"])) >= PART_CHARACTERS:
            yield pa.RecordBatch.from_pylist(batch)
            batch, size = [], 0
    yield pa.RecordBatch.from_pylist(batch)
