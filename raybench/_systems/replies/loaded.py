"""What a function and a service share: a reply is a JSON value, which is logged as text."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import AnswerError, InputError, LabelMismatch
from raybench._keys import make_key
from raybench._reading.json_values import read_json
from raybench._reading.reader import REJECTED
from raybench._store import Reply, SystemConditions
from raybench._systems.base import Loaded
from raybench._systems.quoting import shown, shown_input
from raybench._systems.replies.reader import ReplyReader
from raybench._tasks import Example

#: A reply has its `JSON`. One from an older store has only the `ANSWERS` that were taken from it,
#: each under the `reading_key` of the settings that took it.
JSON, ANSWERS = "json", "answers"
_REMEMBERED = 50_000


class GivesValues(Loaded):
    #: What to call it in a message.
    noun: str
    reader: ReplyReader

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        [reply] = replies
        if reply.get("fault") == REJECTED:
            return self.reader.read(reply["text"], example, REJECTED)
        if JSON in reply and not self.reader.shape.needs_example:
            return self._read_once(reply[JSON])
        if JSON in reply:
            return self.reader.read(_decoded(reply[JSON]), example)
        if not (kept := self._kept(reply)):
            raise InputError(
                f"an earlier version of raybench stored only the {self.noun}'s answers, under "
                "another `reply` or `labels`. Give the model a new `version` to ask it again."
            )
        return self._reader_of_answers.read(_decoded(kept), example)

    def gist(self, request: Example, reply: Reply) -> Reply:
        row = {} if ANSWERS in reply and not self._kept(reply) else self.read(request, [reply])
        return {name: row.get(name) for name in ("prediction", "confidence")}

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        if inputs.equals(clean):
            self._check_shape(inputs, answers)
            self._check_labels(answers["prediction"].filter(answers["fault"].is_null()))
        return super().conditions(inputs, clean, answers)

    def _check_shape(self, inputs: pa.Table, answers: pa.Table) -> None:
        if not answers["fault"].null_count:
            example, reply = inputs.slice(0, 1).to_pylist()[0], answers["reply"][0].as_py()
            raise AnswerError(
                f"none of the {self.noun}'s replies could be read. It returned {reply[:200]} for "
                f"{shown_input(example)}. In {self.reader.task.name}, each answer is "
                f"{self.reader.shape.expected}."
            )

    def _check_labels(self, given: pa.ChunkedArray) -> None:
        if len(classes := self.reader.classes) < 2:
            return
        every = pc.list_flatten(given) if pa.types.is_list(given.type) else given
        own = [label for label in every.unique().to_pylist() if label != "O"]
        if own and self.reader.labels.known.isdisjoint(own):
            raise LabelMismatch(
                f"the {self.noun} answers {shown(own)}, and the data's labels are "
                f"{shown([*classes])}. Return those, or give the data's label for each answer "
                "under the model's `labels`."
            )

    def _kept(self, reply: Reply) -> str | None:
        return next(filter(None, map(reply[ANSWERS].get, self._reading_keys)), None)

    @cached_property
    def _read_once(self) -> Callable[[str], dict[str, Any]]:
        """A classifier gives the same few replies again and again, and levels share many texts."""
        return lru_cache(_REMEMBERED)(lambda text: self.reader.read(_decoded(text), {}))

    @cached_property
    def _reading_keys(self) -> list[str]:
        return [reading_key(self.reader), reading_key(replace(self.reader, mapping={}))]

    @cached_property
    def _reader_of_answers(self) -> ReplyReader:
        return replace(self.reader, path=None)


def reading_key(reader: ReplyReader) -> str:
    return make_key("reading", [reader.path, reader.mapping])


def _decoded(text: str) -> Any:
    """A value that is too deep to work on stays a text."""
    value = read_json(text)
    return text if value is None and text.strip() != "null" else value
