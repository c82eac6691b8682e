"""Asking a function for answers, and finding the input at fault when it fails."""

import time
from collections.abc import Mapping, Sequence
from reprlib import Repr
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import AnswerError, LabelMismatch
from raybench._store.records import SystemConditions
from raybench._systems.base import Loaded
from raybench._systems.function.answers import READERS, Answer, Labels
from raybench._systems.function.calling import Caller, CallFailed, Hung
from raybench._tasks import Task
from raybench._tasks.base import Example
from raybench._tasks.replies import UNREADABLE

_SHORT = Repr()
_SHORT.maxstring, _SHORT.maxlist = 200, 12
#: While a hang is traced to its input, a call gets this long, and five times its usual time.
_TRACING_SECONDS = 2


class LoadedFunction(Loaded):
    def __init__(
        self, caller: Caller, task: Task, classes: Sequence[str], mapping: Mapping[str, str]
    ) -> None:
        self._caller, self._task, self._classes = caller, task, classes
        self._reader, self._labels = READERS[task.columns.target.kind], Labels(classes, mapping)
        #: None until a call has succeeded.
        self._seconds_each: float | None = None

    def answer(self, inputs: pa.Table, **options: int) -> pa.Table:
        roles = [r.name for r in self._task.columns.every_input if r.name in inputs.column_names]
        examples, started = inputs.select(roles).to_pylist(), time.monotonic()
        try:
            returned = self._call(examples)
        except CallFailed as failure:
            raise self._explained(failure, examples) from failure.__cause__
        self._seconds_each = (time.monotonic() - started) / len(examples)
        answers, confidences = zip(*map(self._read, returned, examples), strict=True)
        return pa.table(
            {
                "prediction": pa.array(answers, self._reader.type),
                "confidence": pa.array(confidences, pa.float64()),
                "fault": pa.array(map(self._fault, answers), pa.string()),
            }
        )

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

    def _call(self, examples: list[Example], seconds: float | None = None) -> list[Any]:
        arguments = [[example[role] for example in examples] for role in examples[0]]
        returned = self._caller.call(arguments, seconds)
        if not isinstance(returned, list):
            raise CallFailed(f"returned {_shown(returned)} and not a list of answers")
        if len(returned) != len(examples):
            raise CallFailed(f"returned a list of {len(returned)} for a list of {len(examples)}")
        return returned

    def _read(self, value: Any, example: Example) -> Answer:
        try:
            return self._reader.read(value, example, self._labels)
        except ValueError:
            raise AnswerError(
                f"the function returned {_shown(value)} for {_input(example)}. "
                f"In {self._task.name}, each answer is {self._reader.expected}."
            ) from None

    def _explained(self, failure: CallFailed, examples: list[Example]) -> AnswerError:
        """Halve the failed call's examples for as long as one of the halves fails too."""
        is_hung = isinstance(failure, Hung)
        while len(examples) > 1:
            middle = len(examples) // 2
            for half in examples[:middle], examples[middle:]:
                usual = 5 * len(half) * (self._seconds_each or 0)
                try:
                    self._call(half, _TRACING_SECONDS + usual if is_hung else None)
                except CallFailed as narrower:
                    # The time limit that matters to the user is the first one.
                    failure, examples = failure if is_hung else narrower, half
                    break
            else:
                break
        where = _input(examples[0])
        if examples[1:]:
            where = f"{len(examples)} inputs together, the first of which is {where}"
        advice = " If it is only slow, raise the model's `timeout`." if is_hung else ""
        return AnswerError(f"the function {failure} on {where}.{advice}")


def _input(example: Example) -> str:
    return ", ".join(f"{role} {_SHORT.repr(value)}" for role, value in example.items())


def _shown(value: Any) -> str:
    """`host.plain` turns an object of an unknown class into a tuple with its description."""
    return str(value[0]) if isinstance(value, tuple) else _SHORT.repr(value)
