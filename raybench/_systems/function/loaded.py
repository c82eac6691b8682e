"""Asking a function for answers, and checking each before it is logged."""

import time
from collections.abc import Mapping, Sequence
from reprlib import Repr
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._batching import Batcher, BatchFailed
from raybench._errors import AnswerError, LabelMismatch
from raybench._reading.reader import UNREADABLE
from raybench._store import Facts, Reply, SystemConditions
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.function.answers import SHAPES, Labels
from raybench._systems.function.calling import Caller, CallFailed, Hung
from raybench._tasks import Example, Task, likeliest

_SHORT = Repr()
_SHORT.maxstring, _SHORT.maxlist = 200, 12
#: Once a call has hung, a batch gets only this long, and five times its usual time.
_TRACING_SECONDS = 2
#: A batch grows by this factor for as long as it is quick.
_FIRST_BATCH, _GROWTH, _QUICK_SECONDS, _LARGEST_BATCH = 4, 4, 1, 1024


class LoadedFunction(Loaded):
    def __init__(
        self,
        caller: Caller,
        log: str,
        task: Task,
        classes: Sequence[str],
        mapping: Mapping[str, str],
    ) -> None:
        self._caller, self.log, self._task, self._classes = caller, log, task, classes
        self._labels = Labels(classes, mapping)
        self._batcher, self._seconds_each = Batcher(rows=_FIRST_BATCH), 0.0
        self._has_failed = self._has_hung = False

    def requests(self, example: Example) -> list[Example]:
        return [arguments(self._task, example)]

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        def run(batch: list[int]) -> list[Reply]:
            return self._answer([requests[at] for at in batch])

        yield from self._batcher.map(run, range(len(requests)), lambda at: len(str(requests[at])))

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        fault = self._fault(replies[0]["prediction"]) if self._classes else None
        return replies[0] | {"fault": fault}

    def facts(self) -> Facts:
        return self._caller.files.facts

    def changed_since(self, before: Facts) -> list[str]:
        return self._caller.files.changed_since(before)

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        given = answers["prediction"]
        if pa.types.is_list(given.type):
            given = pc.list_flatten(given)
        labels = [label for label in given.unique().to_pylist() if label != "O"]
        if labels and all(map(self._fault, labels)) and inputs.equals(clean):
            own, wanted = _SHORT.repr(labels), _SHORT.repr([*self._classes])
            raise LabelMismatch(
                f"the function answers {own}, and the data's labels are {wanted}. Return "
                "those, or give the data's label for each answer under the model's `labels`."
            )
        return super().conditions(inputs, clean, answers)

    def close(self) -> None:
        self._caller.close()

    def _answer(self, requests: list[Example]) -> list[Reply]:
        started = time.monotonic()
        try:
            returned = self._call(requests)
        except CallFailed as failure:
            self._has_failed = True
            self._has_hung |= (is_hung := isinstance(failure, Hung))
            advice = " If it is only slow, raise the model's `timeout`." if is_hung else ""
            raise BatchFailed(
                f"the function {failure} on {_input(requests[0])}.{advice}"
            ) from failure.__cause__
        seconds = time.monotonic() - started
        self._seconds_each = seconds / len(requests)
        if (
            len(requests) == self._batcher.rows
            and seconds < _QUICK_SECONDS
            and not self._has_failed
        ):
            self._batcher.rows = min(len(requests) * _GROWTH, _LARGEST_BATCH)
        return list(map(self._checked, returned, requests))

    def _fault(self, answer: Any) -> str | None:
        """Where the data has labels, an answer with any other is unreadable."""
        labels = set(answer) - {"O"} if isinstance(answer, list) else {answer}
        return UNREADABLE if self._classes[1:] and not labels <= self._labels.known else None

    def _call(self, requests: Sequence[Example]) -> list[Any]:
        # A single input gets the whole time limit, since its failure is final.
        is_tracing = self._has_hung and len(requests) > 1
        seconds = _TRACING_SECONDS + 5 * len(requests) * self._seconds_each if is_tracing else None
        returned = self._caller.call(
            [[one[role] for one in requests] for role in requests[0]], seconds
        )
        if not isinstance(returned, list):
            raise CallFailed(f"returned {_shown(returned)} and not a list of answers")
        if len(returned) != len(requests):
            raise CallFailed(f"returned a list of {len(returned)} for a list of {len(requests)}")
        return returned

    def _checked(self, value: Any, example: Example) -> Reply:
        convert, expected = SHAPES[self._task.columns.target.kind]
        try:
            answer, confidence = convert(value, example, self._labels)
        except ValueError:
            raise AnswerError(
                f"the function returned {_shown(value)} for {_input(example)}. "
                f"In {self._task.name}, each answer is {expected}."
            ) from None
        # A defence's inputs are in no shard, so its log keeps them for asking again.
        asked = {"asked": example} if self._task.columns.target.kind == "text" else {}
        reply = {"prediction": answer, "confidence": confidence, **asked}
        if self._task.columns.target.kind == "label" and not self._classes:
            # Without labels, its probabilities are all that can show whether a change is a loss.
            reply |= likeliest(value, self._labels) if isinstance(value, dict) else {}
        return reply


def arguments(task: Task, example: Example) -> Example:
    """What the function gets of one example, in order."""
    return {
        role.name: example[role.name] for role in task.columns.every_input if role.name in example
    }


def _input(example: Example) -> str:
    return ", ".join(f"{role} {_SHORT.repr(value)}" for role, value in example.items())


def _shown(value: Any) -> str:
    """`host.plain` turns an object of an unknown class into a tuple with its description."""
    return str(value[0]) if isinstance(value, tuple) else _SHORT.repr(value)
