"""BFCL's file of answers, in which each argument has a list of accepted values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from raybench._data.columns import Column, Record
from raybench._data.files import File
from raybench._data.formats import first_record, json_records
from raybench._data.source import Source
from raybench._tasks import ANY_OF
from raybench._tasks.roles import Role
from raybench._wording import brief

ID = Column(Role("id", "text"), ("id",))
_TRUTH = Column(Role("calls", "text"), ("ground_truth",))
_IRRELEVANT = re.compile(r"(live_)?irrelevance_[0-9]")
_NO_SINGLE_CALL = re.compile(r"(live_relevance|multi_turn_[a-z_]+|memory|web_search)_[0-9]")


def by_category(source: Source, file: File) -> Source:
    """The id of each of BFCL's requests starts with its category."""
    name = str(first_record(file, [ID, Column(Role("text", "text"), ("question",))]).get("id"))
    if category := _NO_SINGLE_CALL.match(name):
        raise file.error(f"BFCL's {category[1]} is not read, as it has no single right call.")
    return replace(source, expects_no_calls=bool(_IRRELEVANT.match(name)))


def with_accepted_calls(records: Iterator[Record], source: Source) -> Iterator[Record]:
    if not source.answers:
        for place, record in records:
            del record["id"]
            yield place, record | {"answer": []}
        return
    answers = File(source.answers, source.encoding)
    known = {
        str(answer["id"]): (place, answer["calls"])
        for place, answer in json_records.read(answers, [ID, _TRUTH])
    }
    for place, record in records:
        if (name := str(record.pop("id"))) not in known:
            raise answers.error(f"it has no answer for the request {brief(name)}.")
        try:
            calls = [
                {"name": tool, "arguments": _accepted(arguments)}
                for call in known[name][1]
                for tool, arguments in call.items()
            ]
        except (AttributeError, TypeError):
            raise answers.error(
                'expected calls such as [{"tool": {"argument": ["accepted", "values"]}}].',
                known[name][0],
            ) from None
        yield place, record | {"answer": calls}


def _accepted(value: Any) -> Any:
    if isinstance(value, dict):
        lists = {key: item if isinstance(item, list) else [item] for key, item in value.items()}
        return {key: {ANY_OF: list(map(_accepted, options))} for key, options in lists.items()}
    return list(map(_accepted, value)) if isinstance(value, list) else value
