"""Answers that are JSON, such as tool calls, and how they break."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from raybench._tasks import roles
from raybench._tasks.base import BestConstant, ClassScore, Example, Task, each_row, replace_column
from raybench._tasks.json_matching import accepts, fields, plain, texts_in
from raybench._tasks.tools import Call, calls_in, plain_name, value_in

if TYPE_CHECKING:
    from raybench._noise import Edited

NO_CALL, INVALID, OTHER_TOOL = "no call", "invalid JSON", "another tool"
MISSING, WRONG = "a missing argument", "a wrong value"
#: It is what the user wrote, so it counts as right.
COPIED = "a typo copied into a value"
FAILURES = (NO_CALL, INVALID, OTHER_TOOL, MISSING, WRONG, COPIED)
#: A column of JSON: for each gold text that the user's text holds, where it is and how it reads.
_COPIES = "copies"


class Judgement(NamedTuple):
    failure: str | None
    field_f1: float
    #: None unless the gold is a call.
    has_the_names: bool | None
    #: The fields that are missing or wrong.
    bad_fields: list[str]


class Structured(Task):
    name = "structured"
    columns = roles.STRUCTURED
    metrics = ("exact_match", "field_f1", "name_accuracy")
    metric_title = "exact match"

    def rewrite(self, examples: pa.Table, field: str, edited: "Edited") -> pa.Table:
        """A value that the answer must copy from the text follows that text's typos."""
        found = [_places(example) for example in each_row(examples)]
        owners = np.repeat(np.arange(len(found)), list(map(len, found)))
        spans = np.array([span[:2] for own in found for span in own.values()], np.int64).reshape(
            -1, 2
        )
        moved = zip(*(ends.tolist() for ends in edited.follow(owners, *spans.T)), strict=True)
        copies = [
            json.dumps(
                {gold: [*(span := next(moved)), text[span[0] : span[1]].strip()] for gold in own}
            )
            for own, text in zip(found, edited.texts.to_pylist(), strict=True)
        ]
        examples = super().rewrite(examples, field, edited)
        if _COPIES in examples.column_names:
            return replace_column(examples, _COPIES, pa.array(copies))
        return examples.append_column(_COPIES, pa.array(copies))

    def as_gold(self, example: Example, answer: Any) -> Any:
        return json.dumps(answer if (value := value_in(answer)) is None else value)

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = super().with_gold(examples, answers)
        has_copies = _COPIES in examples.column_names
        return table.append_column(_COPIES, examples[_COPIES]) if has_copies else table

    def tally(self, predictions: pa.Table) -> pa.Table:
        found = _judged(predictions)
        tallies = {
            "exact_match": [float(one.failure in (None, COPIED)) for one in found],
            "field_f1": [one.field_f1 for one in found],
        }
        names = pa.array([one.has_the_names for one in found], pa.bool_()).cast(pa.float64())
        return pa.table(
            tallies | ({"name_accuracy": names} if names.null_count < len(names) else {})
        )

    def failures(self, predictions: pa.Table) -> dict[str, int]:
        return dict(Counter(one.failure for one in _judged(predictions) if one.failure))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["exact_match"].to_numpy() == 1

    def changes(self, before: Any, after: Any) -> set[str]:
        found = judge(value_in(before), after, {})
        if found.failure in (MISSING, WRONG):
            return {f"got {found.failure} for {name}" for name in found.bad_fields}
        return {f"became {found.failure}"} if found.failure else set()

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        """Each tool's share of right answers."""
        by_tool = defaultdict(list)
        for gold, right in zip(
            predictions["gold"].to_pylist(), self.right(self.tally(predictions)), strict=True
        ):
            for name in {call["name"] for call in calls_in(json.loads(gold)) or ()}:
                by_tool[name].append(float(right))
        return {name: ClassScore(fmean(own), len(own)) for name, own in sorted(by_tool.items())}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        return BestConstant(max(Counter(gold.to_pylist()).values()) / len(gold))

    def show_gold(self, example: Example) -> str:
        return json.dumps(plain(json.loads(example["answer"])), ensure_ascii=False)

    def show_answer(self, example: Example, answer: Any) -> str:
        value = value_in(answer)
        return (answer or "(no answer)") if value is None else json.dumps(value, ensure_ascii=False)


def judge(gold: Any, reply: str, copies: Mapping[str, str]) -> Judgement:
    value, wanted = value_in(reply), calls_in(gold)
    if wanted is None and not isinstance(gold, dict):
        # A plain text needs no quotes.
        is_right = accepts(gold, value, copies) or accepts(gold, reply.strip(), copies)
        return Judgement(None if is_right else WRONG, float(is_right), None, [])
    given = calls_in(value)
    if wanted is None:
        wanted, given = (
            [{"name": "", "arguments": one if isinstance(one, dict) else None}]
            for one in (gold, value)
        )
    has_names = None if wanted and not wanted[0]["name"] else _names(given or []) == _names(wanted)
    if not wanted:
        return Judgement(OTHER_TOOL if given else None, float(not given), has_names, [])
    if not given:
        is_an_attempt = value is None and re.search(r"[{\[]\s*[\"'{]|<tool_call>", reply)
        return Judgement(INVALID if is_an_attempt else NO_CALL, 0, has_names, [])
    if has_names is False or any(call["arguments"] is None for call in given):
        return Judgement(OTHER_TOOL if has_names is False else INVALID, 0, has_names, [])
    return _by_arguments(wanted, given, copies)._replace(has_the_names=has_names)


def _by_arguments(wanted: list[Call], given: list[Call], copies: Mapping[str, str]) -> Judgement:
    """Calls may come in any order."""
    left, right, counted, is_a_copy = list(given), 0, 0, False
    missing, wrong = list[str](), list[str]()
    for call in wanted:
        gold = call["arguments"] or {}
        same = [one for one in left if plain_name(one["name"]) == plain_name(call["name"])]
        marks = [fields(gold, one["arguments"], copies) for one in same]
        best = min(range(len(same)), key=lambda at: list(marks[at].values()).count(False))
        left.remove(same[best])
        arguments = same[best]["arguments"]
        for key, is_right in marks[best].items():
            right, counted = right + is_right, counted + (key in arguments) + (key in gold)
            if not is_right:
                (wrong if key in arguments else missing).append(f"{call['name']}.{key}".lstrip("."))
        is_a_copy |= not accepts(gold, arguments, {})
    failure = MISSING if missing else WRONG if wrong else COPIED if is_a_copy else None
    return Judgement(failure, 2 * right / counted if counted else 1.0, None, missing or wrong)


def _names(calls: list[Call]) -> list[str]:
    return sorted(plain_name(call["name"]) for call in calls)


def _judged(predictions: pa.Table) -> list[Judgement]:
    return [
        judge(
            json.loads(row["gold"]),
            row["prediction"],
            {gold: own[2] for gold, own in json.loads(row.get(_COPIES, "{}")).items()},
        )
        for row in each_row(predictions)
    ]


def _places(example: Example) -> dict[str, Any]:
    if _COPIES in example:
        return dict(json.loads(example[_COPIES]))
    gold = json.loads(example["answer"])
    values = [call["arguments"] for call in calls] if (calls := calls_in(gold)) else gold
    text = example["text"]
    found = {
        one: re.search(rf"(?<!\w){re.escape(one)}(?!\w)", text, re.IGNORECASE)
        for one in texts_in(values)
    }
    return {one: match.span() for one, match in found.items() if match}
