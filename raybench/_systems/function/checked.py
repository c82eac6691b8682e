"""What a function and a JSON service share: each answer is checked before it is logged."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import AnswerError, LabelMismatch
from raybench._reading.reader import UNREADABLE
from raybench._store import Reply, SystemConditions
from raybench._systems.base import Loaded
from raybench._systems.function.answers import SHAPES, Labels, scores_in
from raybench._systems.quoting import shown, shown_input
from raybench._tasks import LIKELIEST, PROBABILITIES, Example, Task, likeliest


class CheckedAnswers(Loaded):
    #: What to call it in a message.
    noun: str

    def __init__(
        self, log: str, task: Task, classes: Sequence[str], mapping: Mapping[str, str]
    ) -> None:
        self.log, self._task, self._classes = log, task, classes
        self._labels = Labels(classes, mapping)

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        fault = self._fault(replies[0]["prediction"]) if self._classes else None
        return replies[0] | {"fault": fault}

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        given = answers["prediction"]
        if pa.types.is_list(given.type):
            given = pc.list_flatten(given)
        labels = [label for label in given.unique().to_pylist() if label != "O"]
        if labels and all(map(self._fault, labels)) and inputs.equals(clean):
            own, wanted = shown(labels), shown([*self._classes])
            raise LabelMismatch(
                f"the {self.noun} answers {own}, and the data's labels are {wanted}. Return "
                "those, or give the data's label for each answer under the model's `labels`."
            )
        return super().conditions(inputs, clean, answers)

    def _fault(self, answer: Any) -> str | None:
        """Where the data has labels, an answer with any other is unreadable."""
        labels = set(answer) - {"O"} if isinstance(answer, list) else {answer}
        return UNREADABLE if self._classes[1:] and not labels <= self._labels.known else None

    def _checked(self, value: Any, example: Example) -> Reply:
        convert, expected = SHAPES[kind := self._task.columns.target.kind]
        try:
            if kind == "label" and isinstance(value, dict) and value and not self._classes:
                # Without labels, only its probabilities can show whether a change is a loss.
                top = likeliest(scores_in(value, self._labels))
                return {"prediction": top[LIKELIEST][0], "confidence": top[PROBABILITIES][0], **top}
            answer, confidence = convert(value, example, self._labels)
        except ValueError:
            raise AnswerError(
                f"the {self.noun} returned {shown(value)} for {shown_input(example)}. "
                f"In {self._task.name}, each answer is {expected}."
            ) from None
        return {"prediction": answer, "confidence": confidence}
