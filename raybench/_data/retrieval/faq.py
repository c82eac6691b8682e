"""An FAQ: one table of questions and answers. Each distinct answer is a document, and its id."""

from dataclasses import replace
from pathlib import Path

from raybench._data.files import File
from raybench._data.formats import first_record
from raybench._data.retrieval.corpus import corpus_columns, write_documents
from raybench._data.retrieval.queries import query_columns
from raybench._data.source import Source, Split
from raybench._tasks import WORD

#: An id has fewer words than this, as a rule.
_WORDS_OF_A_TEXT = 3


def as_one_table(source: Source, file: File) -> Source | None:
    """The source as an FAQ, if its queries and its corpus are one file whose answers are texts."""
    if source.corpus != file.path:
        return None
    if document := first_record(file, corpus_columns(source)):
        answer = first_record(file, query_columns(source)).get("document", document["text"])
        if source.unlabelled or not (answer == document["text"] or _is_a_text(str(answer))):
            return None
    names = {"query": "query", "text": "document"}
    columns = {role: source.columns[key] for key, role in names.items() if key in source.columns}
    return replace(source, corpus=None, columns=columns, is_faq=True)


def write_answers(source: Source, answers: list[str], folder: Path) -> Split | None:
    """None if they are ids after all, of documents that only the system under test has."""
    if not source.is_faq and 2 * sum(map(_is_a_text, answers)) <= len(answers):
        return None
    return write_documents(({"id": answer, "text": answer} for answer in answers), folder)


def _is_a_text(answer: str) -> bool:
    return len(WORD.findall(answer)) >= _WORDS_OF_A_TEXT and (" " in answer or not answer.isascii())
