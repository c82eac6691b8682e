"""A function that is ready to be asked: as a system under test, or from a text to a text."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from pydantic_core import to_json

from raybench._data import values
from raybench._errors import AnswerError
from raybench._store import Facts, Reply
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.function.batches import CallBatches
from raybench._systems.function.calling import Caller
from raybench._systems.quoting import shown, shown_input
from raybench._systems.replies.loaded import JSON, GivesValues
from raybench._systems.replies.reader import ReplyReader
from raybench._tasks import Example, Task, messages_of

#: The scores of one reply that are logged. Thousands would make a log too large to hold in memory.
_MOST_SCORES = 500
_COMPACT = json.JSONEncoder(separators=(",", ":"))


class _LoadedFunction(Loaded):
    def __init__(self, caller: Caller, log: str) -> None:
        self._caller, self._batches, self.log = caller, CallBatches(caller), log

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        for returned in self._batches.results(requests):
            yield {at: self._as_reply(value, requests[at]) for at, value in returned.items()}

    def facts(self) -> Facts:
        return self._caller.files.facts

    def changed_since(self, before: Facts) -> list[str]:
        return self._caller.files.changed_since(before)

    def close(self) -> None:
        self._caller.close()

    @abstractmethod
    def _as_reply(self, value: Any, request: Example) -> Reply: ...


class TextFunction(_LoadedFunction):
    """It has no task. Its inputs are in no shard, so its log keeps them for asking again."""

    def _as_reply(self, value: Any, request: Example) -> Reply:
        try:
            if not isinstance(value, str):
                raise ValueError("is not a text.")
            return {"prediction": values.verbatim(value), "asked": request}
        except ValueError as error:
            raise AnswerError(
                f"the function returned {shown(value)} for {shown_input(request)}, which {error}"
            ) from None

    def gist(self, request: Example, reply: Reply) -> Reply:
        return {"prediction": reply["prediction"]}


class ModelFunction(_LoadedFunction, GivesValues):
    noun = "function"

    def __init__(self, caller: Caller, log: str, reader: ReplyReader) -> None:
        super().__init__(caller, log)
        self.reader = reader

    def requests(self, example: Example) -> list[Example]:
        return [arguments(self.reader.task, example)]

    def _as_reply(self, value: Any, request: Example) -> Reply:
        try:
            if isinstance(value, dict) and self.reader.task.columns.target.is_categorical:
                value = _likeliest(value)
            return {JSON: _as_json(value)}
        except (TypeError, ValueError, RecursionError):
            raise AnswerError(
                f"the function returned {shown(value)} for {shown_input(request)}. In "
                f"{self.reader.task.name}, each answer is {self.reader.shape.expected}."
            ) from None


def _as_json(value: Any) -> str:
    """pydantic writes floats three times as fast, but would take bytes for a text."""
    types = isinstance(value, dict) and {*map(type, value), *map(type, value.values())}
    return to_json(value).decode() if types == {str, float} else _COMPACT.encode(value)


def _likeliest(scores: dict[Any, Any]) -> dict[Any, Any]:
    if len(scores) <= _MOST_SCORES:
        return scores
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True)[:_MOST_SCORES])


def arguments(task: Task, example: Example) -> Example:
    """What the function gets of one example, in order."""
    found = {
        role.name: example[role.name] for role in task.columns.every_input if role.name in example
    }
    if "turns" in example:
        found["text"] = messages_of(example)
    return found | ({"tools": json.loads(example["tools"])} if "tools" in example else {})
