"""An FAQ: one table of questions and answers. Each distinct answer is a document, and its id."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from raybench._data.retrieval.corpus import write_documents
from raybench._data.source import Source, Split
from raybench._tasks import WORD

#: An id has fewer words than this, as a rule.
_WORDS_OF_A_TEXT = 3


def as_one_table(source: Source) -> Source | None:
    """Where one file is given as both the queries and the corpus."""
    if not source.corpus or source.corpus != (source.test or source.train) or source.qrels:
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
    texts = sum(
        len(WORD.findall(one)) >= _WORDS_OF_A_TEXT and (" " in one or not one.isascii())
        for one in answers
    )
    if not source.is_faq and 2 * texts <= len(answers):
        return None
    notes.append(
        f"{source.name}: read as an FAQ, with its {len(answers):,} distinct answers as the corpus."
    )
    return write_documents(({"id": one, "text": one} for one in answers), folder)
