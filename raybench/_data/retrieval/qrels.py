"""Relevance judgements: a table, lines with no header such as TREC's, or JSON by query."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from raybench._data.columns import Column, Record
from raybench._data.files import File, extension
from raybench._data.formats import read_records
from raybench._data.formats.json_records import whole_document
from raybench._data.parsing import values
from raybench._tasks.roles import Role
from raybench._wording import brief

#: The grade of each judged document, by the query's id.
Qrels = dict[str, dict[str, int]]

DOCUMENT_NAMES = ("document", "corpus-id", "corpus_id", "doc_id", "docid", "document_id")
_COLUMNS = [
    Column(Role("query", "text"), ("query-id", "query_id", "qid", "query")),
    Column(Role("document", "text"), DOCUMENT_NAMES),
    Column(Role("grade", "text"), ("score", "relevance", "rel", "grade", "label"), required=False),
]
_GAP, _WITH_A_DIGIT = r"(?:\s*[,;]\s*|\s+)", r"[^\s,;]*[0-9][^\s,;]*"
#: The layouts that have no header. The first is TREC's.
_HEADLESS = [
    (re.compile(pattern), layout)
    for pattern, layout in [
        (
            r"(?P<query>\S+)\s+\S+\s+(?P<document>\S+)\s+(?P<grade>-?[0-9]+)",
            "a query, an iteration, a document and a grade, as TREC qrels do",
        ),
        (
            rf"(?P<query>[^\s,;]+){_GAP}(?P<document>[^\s,;]+){_GAP}(?P<grade>-?[0-9]+)",
            "a query, a document and a grade",
        ),
        (rf"(?P<query>{_WITH_A_DIGIT}){_GAP}(?P<document>[^\s,;]+)", "a query and a document"),
    ]
]
_GRADE = re.compile(r"-?[0-9]{1,3}")


def read_qrels(file: File) -> Qrels:
    qrels: Qrels = defaultdict(dict)
    for place, record in _records(file):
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


def _records(file: File) -> Iterator[Record]:
    first = next(filter(str.strip, file.lines()), "").strip()
    if extension(file.path) == ".json" and _is_by_query(document := whole_document(file)):
        return _by_query(document)
    for pattern, layout in () if first.startswith(("{", "[")) else _HEADLESS:
        if pattern.fullmatch(first):
            return _without_a_header(file, pattern, layout)
    return read_records(file, _COLUMNS)


def _is_by_query(document: Any) -> bool:
    """As pytrec_eval and ranx have it: each query's grades by document. Or a list of documents."""
    if not isinstance(document, dict) or any(map(_COLUMNS[0].is_named, document)):
        return False
    return all(map(_are_judgements, document.values()))


def _are_judgements(judged: Any) -> bool:
    if isinstance(judged, dict) and not _COLUMNS[0].is_in(judged):
        judged = list(judged.values())
    return isinstance(judged, list) and all(isinstance(item, int | float | str) for item in judged)


def _by_query(document: dict[str, Any]) -> Iterator[Record]:
    for query, judged in document.items():
        grades = judged.items() if isinstance(judged, dict) else ((name, 1) for name in judged)
        for name, grade in grades:
            yield f"query {brief(query)}", {"query": query, "document": name, "grade": grade}


def _without_a_header(file: File, pattern: re.Pattern[str], layout: str) -> Iterator[Record]:
    for number, line in enumerate(file.lines(), 1):
        if found := pattern.fullmatch(line.strip()):
            yield f"line {number}", found.groupdict()
        elif line.strip(" \t\r\n,;"):
            raise file.error(
                f"the first line has {layout}, but this one does not.", f"line {number}"
            )
