"""An FAQ: one table of questions and answers. Each distinct answer is a document, and its id."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from raybench._data.files import File
from raybench._data.formats import first_record
from raybench._data.retrieval.corpus import corpus_columns, write_documents
from raybench._data.retrieval.queries import query_columns
from raybench._data.source import Source, Split
from raybench._tasks import WORD

#: An id has fewer words than this, as a rule.
_WORDS_OF_A_TEXT = 3


def as_one_table(source: Source, file: File) -> Source | None:
    """Where the file of queries is the corpus too, unless its rows name documents by their ids."""
    if source.corpus != file.path:
        return None
    if document := first_record(file, corpus_columns(source)):
        answer = first_record(file, query_columns(source)).get("document", document["text"])
        if source.unlabelled or not (answer == document["text"] or _is_a_text(str(answer))):
            return None
    names = {"query": "query", "text": "document"}
    columns = {role: source.columns[key] for key, role in names.items() if key in source.columns}
    return replace(source, corpus=None, columns=columns, is_faq=True)


def write_answers(
    source: Source, queries: Iterable[pa.RecordBatch], folder: Path, notes: list[str]
) -> Split | None:
    """None if the `document` column holds ids, of documents that a function has to itself."""
    answers = dict.fromkeys(
        answer
        for batch in queries
        for answer in batch["document"].field("document").flatten().to_pylist()
    )
    if not source.is_faq and 2 * sum(map(_is_a_text, answers)) <= len(answers):
        return None
    notes.append(
        f"{source.name}: read as an FAQ, with its {len(answers):,} distinct answers as the corpus."
    )
    return write_documents(({"id": one, "text": one} for one in answers), folder)


def _is_a_text(answer: str) -> bool:
    return len(WORD.findall(answer)) >= _WORDS_OF_A_TEXT and (" " in answer or not answer.isascii())
