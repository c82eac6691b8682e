"""Retrieval's examples: each query with the documents that were judged for it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from raybench._data.columns import Column, Record, split_reading, wanted_columns
from raybench._data.files import File, extension
from raybench._data.formats import delimited, plain, read_records
from raybench._data.parsing import labels, values
from raybench._data.parsing.lists import with_lists_read, with_parts_joined
from raybench._data.parsing.literals import parsed
from raybench._data.retrieval.qrels import DOCUMENT_NAMES, read_qrels
from raybench._data.source import Source
from raybench._errors import InputError
from raybench._tasks import ITSELF
from raybench._tasks.roles import Role
from raybench._wording import brief


def judged_queries(source: Source, file: File) -> Iterator[Record]:
    records = with_parts_joined(read_records(file, query_columns(source)), file)
    if source.qrels:
        qrels = File(source.qrels, source.encoding)
        return _with_judgements(records, file, qrels, source.documents)
    return ((place, _with_own_documents(record, file, place)) for place, record in records)


def every_query(source: Source) -> Iterator[str]:
    """The texts of the `train` and `test` files, whether or not they are judged."""
    columns = query_columns(source)[:-1]
    for path in filter(None, (source.train, source.test)):
        file = File.of(source, path)
        is_plain = (path != source.test or source.unlabelled) and extension(path) == ".txt"
        records = read_records(file, columns, plain if is_plain else delimited)
        for place, record in with_lists_read(with_parts_joined(records, file), source, file):
            with file.cell(place, "text"):
                yield values.text(record.get("text"))


def judged_documents(queries: Iterable[pa.RecordBatch]) -> list[str]:
    """The distinct ids, in the order in which they first occur."""
    columns = (batch["document"].field("document").flatten() for batch in queries)
    return list(dict.fromkeys(name for column in columns for name in column.to_pylist()))


def check_documents(source: Source, judged: set[str]) -> Iterator[str]:
    """A note if some judged documents are not in the corpus, and an error if none is."""
    ids = source.documents.keys()
    if not judged & ids:
        raise InputError(
            f"{source.name}: no judged document is in the corpus. The judgements name "
            f"{brief(min(judged))}, and the corpus has {brief(min(ids))}. Check `columns`."
        )
    if unknown := judged - ids:
        yield (
            f"{source.name}: {len(unknown):,} of {len(judged):,} judged documents are not in the "
            f"corpus, so they count as never found: {labels.listed(sorted(unknown))}."
        )


def query_columns(source: Source) -> list[Column]:
    """A query's text, and either its own id or its document's."""
    key = ("id", "query_id", ("_id", "query_id", "query-id", "qid"))
    roles = [
        ("text", "query", ("query", "question")),
        key if source.qrels else ("document", "document", (*DOCUMENT_NAMES[1:], "answer")),
    ]
    given, aliases = {}, {}
    for (role, own, usual), shared in zip(roles, ("text", "id"), strict=True):
        # Without a key of their own, the queries may share a column's name with the corpus.
        choice, _ = split_reading(source.columns.get(shared))
        if own in source.columns or isinstance(choice, int):
            given[role] = source.columns.get(own, choice)
        aliases[role] = (choice, *usual) if isinstance(choice, str) else usual
    return wanted_columns(source.name, [Role(role, "text") for role in aliases], given, aliases)


def _with_judgements(
    records: Iterable[Record], file: File, judgements: File, documents: Mapping[str, int]
) -> Iterator[Record]:
    qrels, seen, unjudged = read_qrels(judgements), set(), 0
    for place, record in records:
        with file.cell(place, "id"):
            query = values.identifier(record.get("id"))
        if query in seen:
            raise file.error(f"a second query has the id {brief(query)}. Give each its own.", place)
        if query not in qrels:
            unjudged += 1
            continue
        seen.add(query)
        is_a_document = documents.get(query) == hash(str(record.get("text")).strip())
        if is_a_document and qrels[query].get(query, 0) <= 0:
            qrels[query][query] = ITSELF
            file.note(
                "some queries are in the corpus themselves. As in BEIR and MTEB, a query's own "
                "document is left out of its ranking."
            )
        yield place, _example(record, qrels[query])
    if not seen:
        raise file.error(
            f"none of its ids is a query of {judgements.path}, such as {brief(min(qrels))}."
        )
    file.notes += judgements.notes
    if unjudged:
        file.note(f"{len(seen):,} of its {len(seen) + unjudged:,} queries are judged, and count.")
    if unknown := qrels.keys() - seen:
        some = labels.listed(sorted(unknown))
        file.note(f"it lacks {len(unknown):,} of the judged queries: {some}.")


def _with_own_documents(record: dict[str, Any], file: File, place: str) -> dict[str, Any]:
    cell = record.get("document")
    items = found if isinstance(found := parsed(cell), list) else [cell]
    with file.cell(place, "document"):
        return _example(record, {values.identifier(item): 1 for item in items or [None]})


def _example(record: dict[str, Any], grades: dict[str, int]) -> dict[str, Any]:
    documents = sorted(grades)
    judged = {"document": documents, "grade": [grades[name] for name in documents]}
    return {"text": record.get("text"), "document": judged}
