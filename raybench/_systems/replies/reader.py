"""From a reply, as the log keeps it, to an answer or a named fault."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from raybench._data import values
from raybench._reading import prose
from raybench._reading.choices import choices_by_text
from raybench._reading.json_values import json_in, read_json
from raybench._reading.reader import REFUSED, REJECTED, UNREADABLE
from raybench._reading.thinking import without_thinking
from raybench._systems.replies.path import picked
from raybench._systems.replies.shapes import SHAPES, Answer, AnswerShape, Labels
from raybench._tasks import Example, Task

#: What a sentence or Markdown has, and a label's name does not.
_SIGN_OF_PROSE = re.compile(r"""[*`"<{\n]|[.!,:]\s|[.!]\Z|\A\[|\Anull\Z""")


@dataclass(frozen=True)
class ReplyReader:
    task: Task
    #: The data's labels, and the data's label for each of the system's own.
    classes: Sequence[str]
    mapping: Mapping[str, str]
    #: A JMESPath to the answer.
    path: str | None = None
    #: A prompted model writes only text, and was offered every label that it may answer with.
    is_prompted: bool = False
    #: False where a prompt gave the choices no letters.
    has_letters: bool = True

    @cached_property
    def shape(self) -> AnswerShape:
        return SHAPES[self.task.columns.target.kind]

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.classes, self.mapping)

    def read(self, reply: Any, example: Example, fault: str | None = None) -> dict[str, Any]:
        """A row of the answers. `reply` is a text or a JSON value, and `fault` is its server's."""
        answer = self._answer(reply, example, fault)
        row = {"prediction": self.shape.no_answer(example), "confidence": None, "fault": None}
        row |= {name: value for name, value in answer.items() if value is not None}
        return row | {"reply": _as_text(reply) if self.is_prompted or row["fault"] else None}

    def _answer(self, reply: Any, example: Example, fault: str | None) -> Answer:
        if self.path and fault != REJECTED:
            whole = json_in(reply) if self.is_prompted else reply
            if whole is None and self.is_prompted and self.shape.from_value:
                return {"fault": fault or UNREADABLE}
            reply = picked(self.path, whole)
        if not self.shape.from_value:
            return {"prediction": "" if reply is None else _as_text(reply), "fault": fault}
        if fault in (REFUSED, REJECTED):
            return {"fault": fault}
        if isinstance(reply, str):
            return self._in_text(_as_text(reply), example, fault)
        if answer := self._in_value(reply, example):
            return answer
        # A function's other JSON is not searched for words: it may repeat the user's text.
        if self.is_prompted or isinstance(reply, int | float):
            return self._in_prose(_as_text(reply), example, fault)
        return {"fault": UNREADABLE}

    def _in_text(self, text: str, example: Example, fault: str | None) -> Answer:
        """A text is an answer as it stands, or holds JSON that is one, or else is prose."""
        value = read_json(prose.unwrapped(without_thinking(text)))
        # A number that a model writes is a word of its reply, and never the index of a choice.
        is_json = isinstance(value, dict | list) or (value is not None and not self.is_prompted)
        as_it_stands = [text] if not fault and self._may_be_an_answer(text) else []
        for candidate in as_it_stands + ([value] if is_json else []):
            if answer := self._in_value(candidate, example):
                return answer
        return self._in_prose(text, example, fault)

    def _may_be_an_answer(self, text: str) -> bool:
        """A classifier may know labels that the data lacks, such as `refund_status` by `refund`."""
        if self.is_prompted:
            return bool(text) and not self.task.has_one_label
        if not self.task.has_one_label:
            return True
        if not self.classes:
            return not text.lstrip().startswith(("{", "[{"))
        with suppress(ValueError):
            if self.labels(text) in self.labels.known:
                return True
        is_short = len(text.split()) <= self.labels.most_words + 2
        is_a_name = is_short and not _SIGN_OF_PROSE.search(text.strip())
        return is_a_name and self.labels.reader.whole(text.strip()) is None

    def _in_value(self, value: Any, example: Example) -> Answer | None:
        assert self.shape.from_value
        try:
            answer = self.shape.from_value(value, example, self.labels)
        except (ValueError, OverflowError):
            return self._in_a_field(value, example) if isinstance(value, dict) else None
        if self.is_prompted and self.classes and answer["prediction"] not in self.labels.known:
            return None
        return answer

    def _in_a_field(self, value: dict[str, Any], example: Example) -> Answer | None:
        """An object's field that is named as the answer, or its only field."""
        named = prose.answer_field(value)
        answer = None if named is None else self._in_text(_as_text(named), example, None)
        return answer if answer and not answer.get("fault") else None

    def _in_prose(self, text: str, example: Example, fault: str | None) -> Answer:
        if not self.shape.in_prose or (self.task.has_one_label and not self.classes):
            return {"fault": UNREADABLE}
        if self.has_letters or "choices" not in example:
            reader = self.shape.in_prose(example, self.labels)
        else:
            reader = choices_by_text(example["choices"])
        answer, fault = reader.read(text, fault)
        return {"prediction": answer, "fault": fault}


def merges(mapping: Mapping[str, str]) -> bool:
    """Whether it gives several of a system's labels one name."""
    return len(set(mapping.values())) < len(mapping)


def _as_text(value: Any) -> str:
    if not isinstance(value, str):
        is_a_number = isinstance(value, int | float)
        value = values.verbatim(value) if is_a_number else json.dumps(value, ensure_ascii=False)
    # JSON can hold half of a surrogate pair, which Arrow cannot.
    return str(value.encode(errors="replace").decode())
