"""Relevance judgements: BEIR's table, TREC's lines, or a table of the user's own."""

import re
from collections import defaultdict
from collections.abc import Iterator

from raybench._data.columns import Column, Record, brief
from raybench._data.files import File
from raybench._data.formats import delimited, format_of
from raybench._data.targets import values
from raybench._tasks.roles import Role

#: The grade of each judged document, by the query's id.
Qrels = dict[str, dict[str, int]]

DOCUMENT_NAMES = ("document", "corpus-id", "corpus_id", "doc_id", "docid", "document_id")
_COLUMNS = [
    Column(Role("query", "text"), ("query-id", "query_id", "qid", "query")),
    Column(Role("document", "text"), DOCUMENT_NAMES),
    Column(Role("grade", "text"), ("score", "relevance", "rel", "grade", "label"), required=False),
]
#: The query, an iteration that nothing uses, the document and the grade.
_TREC_LINE = re.compile(r"\s*(\S+)\s+\S+\s+(\S+)\s+(-?[0-9]+)\s*")
_GRADE = re.compile(r"-?[0-9]{1,3}")


def read_qrels(file: File) -> Qrels:
    first = next(filter(str.strip, file.lines()), "")
    is_trec = _TREC_LINE.fullmatch(first) and not first.lstrip().startswith(("{", "["))
    records = _trec(file) if is_trec else format_of(file, _COLUMNS, delimited).read(file, _COLUMNS)
    qrels: Qrels = defaultdict(dict)
    for place, record in records:
        if "grade" not in record:
            file.note("it has no `score` column, so every document in it counts as relevant.")
        cells = {}
        for role, value in ({"query": None, "document": None, "grade": 1} | record).items():
            with file.cell(place, role):
                cells[role] = values.identifier(value)
        query, document, grade = cells.values()
        if not _GRADE.fullmatch(grade):
            raise file.error(f"the grade {brief(grade)} is not a whole number under 1,000.", place)
        if qrels[query].setdefault(document, int(grade)) != int(grade):
            raise file.error(
                f"{brief(document)} already has another grade for {brief(query)}. Keep one.", place
            )
    if not qrels:
        raise file.error("there are no judgements in it.")
    return dict(qrels)


def _trec(file: File) -> Iterator[Record]:
    for number, line in enumerate(file.lines(), 1):
        if found := _TREC_LINE.fullmatch(line):
            yield f"line {number}", {"query": found[1], "document": found[2], "grade": found[3]}
        elif line.strip():
            raise file.error(
                "the file starts as TREC qrels do, but this line is not a query, an iteration, "
                "a document and a grade.",
                f"line {number}",
            )
