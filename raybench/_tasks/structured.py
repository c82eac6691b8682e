"""Answers that are JSON, such as tool calls, and how they break."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from raybench._reading.calls import INVALID, UNKNOWN_FORM, BadCall, Call, calls_in, read_calls
from raybench._reading.json_values import BROKEN_JSON, json_in
from raybench._reading.reader import CUT_SHORT, REJECTED, UNREADABLE
from raybench._reading.thinking import without_thinking
from raybench._tasks import roles
from raybench._tasks.base import BestConstant, ClassScore, Example, Task, each_row, replace_column
from raybench._tasks.json_matching import accepts, fields, plain, texts_in
from raybench._tasks.tools import plain_name

if TYPE_CHECKING:
    from raybench._noise import Edited

NO_REPLY, NO_CALL, OTHER_TOOL = "no whole reply", "no call", "another tool"
MISSING, WRONG = "a missing argument", "a wrong value"
#: It is what the user wrote, so it counts as right.
COPIED = "a typo copied into a value"
FAILURES = (NO_REPLY, NO_CALL, INVALID, UNKNOWN_FORM, OTHER_TOOL, MISSING, WRONG, COPIED)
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
    metric_version = 2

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
        return json.dumps(answer if (value := _meant(answer)) is None else value)

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = super().with_gold(examples, answers)
        if "fault" in table.column_names:
            faults = [row["fault"] or _fault(row) for row in each_row(table)]
            table = replace_column(table, "fault", pa.array(faults, pa.string()))
        has_copies = _COPIES in examples.column_names
        return table.append_column(_COPIES, examples[_COPIES]) if has_copies else table

    def tally(self, predictions: pa.Table) -> pa.Table:
        found = _judged(predictions)
        tallies = {
            "exact_match": [float(judged.failure in (None, COPIED)) for judged in found],
            "field_f1": [judged.field_f1 for judged in found],
        }
        names = pa.array([judged.has_the_names for judged in found], pa.bool_()).cast(pa.float64())
        return pa.table(
            tallies | ({"name_accuracy": names} if names.null_count < len(names) else {})
        )

    def failures(self, predictions: pa.Table) -> dict[str, int]:
        return dict(Counter(judged.failure for judged in _judged(predictions) if judged.failure))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["exact_match"].to_numpy() == 1

    def changes(self, before: Any, after: Any) -> set[str]:
        found = judge(_meant(before), after, {})
        if found.failure in (MISSING, WRONG):
            return {f"got {found.failure} for {name}" for name in found.bad_fields}
        return {f"became {found.failure}"} if found.failure else set()

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        """Each tool's share of right answers."""
        by_tool = defaultdict(list)
        for gold, right in zip(
            predictions["gold"].to_pylist(), self.right(self.tally(predictions)), strict=True
        ):
            for name in {call.name for call in calls_in(json.loads(gold)) or ()}:
                by_tool[name].append(float(right))
        return {name: ClassScore(fmean(own), len(own)) for name, own in sorted(by_tool.items())}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        return BestConstant(max(Counter(gold.to_pylist()).values()) / len(gold))

    def show_gold(self, example: Example) -> str:
        return json.dumps(plain(json.loads(example["answer"])), ensure_ascii=False)

    def show_answer(self, example: Example, answer: Any) -> str:
        if (value := _meant(answer)) is None:
            return str(answer or "(no answer)")
        return json.dumps(value, ensure_ascii=False, sort_keys=True)


def judge(gold: Any, reply: str, copies: Mapping[str, str]) -> Judgement:
    if (wanted := calls_in(gold)) is None:
        return _judge_value(gold, reply, copies)
    try:
        given = read_calls(reply)
    except BadCall as error:
        return Judgement(str(error), 0, False, [])
    if _names(given) != _names(wanted):
        return Judgement(OTHER_TOOL if given else NO_CALL, 0, False, [])
    if any(call.arguments is None for call in given):
        return Judgement(INVALID, 0, True, [])
    return _by_arguments(_paired(wanted, given, copies), copies)._replace(has_the_names=True)


def _judge_value(gold: Any, reply: str, copies: Mapping[str, str]) -> Judgement:
    """For a gold that is no call."""
    value = json_in(reply)
    if not isinstance(gold, dict):
        # A plain text needs no quotes.
        is_right = accepts(gold, value, copies) or accepts(gold, reply.strip(), copies)
        return Judgement(None if is_right else WRONG, float(is_right), None, [])
    if not isinstance(value, dict):
        is_an_attempt = value is None and BROKEN_JSON.search(reply)
        return Judgement(INVALID if is_an_attempt else NO_CALL, 0, None, [])
    return _by_arguments([(Call("", gold), Call("", value))], copies)


def _paired(
    wanted: list[Call], given: list[Call], copies: Mapping[str, str]
) -> list[tuple[Call, Call]]:
    """Calls may come in any order. They are paired so that the fewest arguments are wrong."""
    if len(wanted) < 2:
        return list(zip(wanted, given, strict=True))
    from scipy.optimize import linear_sum_assignment

    def cost(gold: Call, call: Call) -> float:
        if plain_name(gold.name) != plain_name(call.name):
            return np.inf
        marks = fields(gold.arguments or {}, call.arguments or {}, copies).values()
        # Of two pairings with as many wrong, the one with more right is taken.
        return sum(-0.001 if is_right else 1 for is_right in marks)

    rows, columns = linear_sum_assignment([[cost(gold, call) for call in given] for gold in wanted])
    return [(wanted[row], given[column]) for row, column in zip(rows, columns, strict=True)]


def _by_arguments(pairs: list[tuple[Call, Call]], copies: Mapping[str, str]) -> Judgement:
    right, counted, is_a_copy = 0, 0, False
    missing, wrong = list[str](), list[str]()
    for wanted, given in pairs:
        gold, arguments = wanted.arguments or {}, given.arguments or {}
        for key, is_right in fields(gold, arguments, copies).items():
            right, counted = right + is_right, counted + (key in arguments) + (key in gold)
            if not is_right:
                (wrong if key in arguments else missing).append(f"{wanted.name}.{key}".lstrip("."))
        is_a_copy |= not accepts(gold, arguments, {})
    failure = MISSING if missing else WRONG if wrong else COPIED if is_a_copy else None
    return Judgement(failure, 2 * right / counted if counted else 1.0, None, missing or wrong)


def _names(calls: list[Call]) -> list[str]:
    return sorted(plain_name(call.name) for call in calls)


def _meant(reply: str) -> Any:
    """A reply's JSON, or None. Calls have one form and one order, whoever wrote them."""
    with suppress(BadCall):
        if (calls := read_calls(reply)) and all(call.arguments is not None for call in calls):
            each = sorted(
                (call._asdict() for call in calls), key=partial(json.dumps, sort_keys=True)
            )
            return each if len(each) > 1 else each[0]
    return json_in(reply)


def _fault(row: Example) -> str | None:
    is_unknown = judge(json.loads(row["gold"]), row["prediction"], {}).failure == UNKNOWN_FORM
    return UNREADABLE if is_unknown else None


def _judged(predictions: pa.Table) -> list[Judgement]:
    return list(map(_judge_row, each_row(predictions)))


def _judge_row(row: Example) -> Judgement:
    gold, reply, fault = json.loads(row["gold"]), row["prediction"], row.get("fault")
    # Such a reply makes no call, which is not saying that none is needed.
    if fault == REJECTED or (fault in (CUT_SHORT, UNREADABLE) and not without_thinking(reply)):
        return Judgement(NO_REPLY, 0, None if calls_in(gold) is None else False, [])
    copies = json.loads(row.get(_COPIES, "{}"))
    return judge(gold, reply, {text: place[2] for text, place in copies.items()})


def _places(example: Example) -> dict[str, Any]:
    if _COPIES in example:
        return dict(json.loads(example[_COPIES]))
    gold = json.loads(example["answer"] or "null")
    values = [call.arguments for call in calls] if (calls := calls_in(gold)) else gold
    text = example["text"]
    found = {
        wanted: re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text, re.IGNORECASE)
        for wanted in texts_in(values)
    }
    return {wanted: match.span() for wanted, match in found.items() if match}
