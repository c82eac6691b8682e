"""Asking a function for answers, and checking each before it is logged."""

import time
from collections.abc import Mapping, Sequence
from reprlib import Repr
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import AnswerError, LabelMismatch
from raybench._reading.reader import UNREADABLE
from raybench._store.answer_log import Facts, Reply
from raybench._store.records import SystemConditions
from raybench._systems.base import Arrivals, BatchFailed, Loaded
from raybench._systems.function.answers import SHAPES, Labels
from raybench._systems.function.calling import Caller, CallFailed, Hung
from raybench._tasks import Task
from raybench._tasks.base import Example

_SHORT = Repr()
_SHORT.maxstring, _SHORT.maxlist = 200, 12
#: Once a call has hung, a batch gets only this long, and five times its usual time.
_TRACING_SECONDS = 2


class LoadedFunction(Loaded):
    first_batch = 4

    def __init__(
        self,
        caller: Caller,
        log: str,
        task: Task,
        classes: Sequence[str],
        mapping: Mapping[str, str],
    ) -> None:
        self._caller, self.log, self._task, self._classes = caller, log, task, classes
        self._shape, self._labels = SHAPES[task.columns.target.kind], Labels(classes, mapping)
        self._seconds_each, self._has_hung = 0.0, False

    def requests(self, example: Example) -> list[Example]:
        return [arguments(self._task, example)]

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        started = time.monotonic()
        try:
            returned = self._call(requests)
        except CallFailed as failure:
            self._has_hung |= (is_hung := isinstance(failure, Hung))
            advice = " If it is only slow, raise the model's `timeout`." if is_hung else ""
            raise BatchFailed(
                f"the function {failure} on {_input(requests[0])}.{advice}"
            ) from failure.__cause__
        self._seconds_each = (time.monotonic() - started) / len(requests)
        yield dict(enumerate(map(self._checked, returned, requests)))

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        return replies[0] | {"fault": self._fault(replies[0]["prediction"])}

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

    def _fault(self, answer: Any) -> str | None:
        """Where the data has labels, an answer with any other is unreadable."""
        labels = set(answer) - {"O"} if isinstance(answer, list) else {answer}
        return UNREADABLE if self._classes and not labels <= self._labels.known else None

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
        try:
            answer, confidence = self._shape.convert(value, example, self._labels)
        except ValueError:
            raise AnswerError(
                f"the function returned {_shown(value)} for {_input(example)}. "
                f"In {self._task.name}, each answer is {self._shape.expected}."
            ) from None
        # A defence's inputs are in no shard, so its log keeps them for asking again.
        asked = {"asked": example} if self._task.columns.target.kind == "text" else {}
        return {"prediction": answer, "confidence": confidence, **asked}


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
