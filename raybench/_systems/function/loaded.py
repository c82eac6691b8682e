"""Asking a function for answers, in batches that grow while it is quick."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import tenacity

from raybench._batching import Batcher, BatchFailed
from raybench._store import Facts, Reply
from raybench._systems.base import Arrivals
from raybench._systems.function.calling import Caller, CallFailed, Hung
from raybench._systems.function.checked import CheckedAnswers, shown, shown_input
from raybench._tasks import Example, Task, messages_of

#: Once a call has hung, a batch gets only this long, and five times its usual time.
_TRACING_SECONDS = 2
#: A batch grows by this factor for as long as it is quick.
_FIRST_BATCH, _GROWTH, _QUICK_SECONDS, _LARGEST_BATCH = 4, 4, 1, 1024
#: Signs of a service's error, which may pass. Any other is traced to the input that causes it.
_PASSING = re.compile(
    r"(?i)raised .*(timeout|timed out|connect|rate.?limit|unavailable|overloaded|temporar|try again"
    r"|(?<!line )\b(429|50[0234])\b)"
)
_RETRYING = tenacity.Retrying(
    retry=tenacity.retry_if_exception_message(match=_PASSING),
    stop=tenacity.stop_after_attempt(5),
    wait=tenacity.wait_exponential(0.25),
    reraise=True,
)


class LoadedFunction(CheckedAnswers):
    noun = "function"

    def __init__(
        self,
        caller: Caller,
        log: str,
        task: Task,
        classes: Sequence[str],
        mapping: Mapping[str, str],
    ) -> None:
        super().__init__(log, task, classes, mapping)
        self._caller = caller
        self._batcher, self._seconds_each = Batcher(rows=_FIRST_BATCH), 0.0
        self._has_failed = self._has_hung = False

    def requests(self, example: Example) -> list[Example]:
        return [arguments(self._task, example)]

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        def run(batch: list[int]) -> list[Reply]:
            return self._answer([requests[at] for at in batch])

        lengths = [len(str(request)) for request in requests]
        yield from self._batcher.map(run, range(len(requests)), lengths.__getitem__)

    def facts(self) -> Facts:
        return self._caller.files.facts

    def changed_since(self, before: Facts) -> list[str]:
        return self._caller.files.changed_since(before)

    def close(self) -> None:
        self._caller.close()

    def _answer(self, requests: list[Example]) -> list[Reply]:
        started = time.monotonic()
        try:
            returned = _RETRYING(self._call, requests)
        except CallFailed as failure:
            self._has_failed = True
            self._has_hung |= (is_hung := isinstance(failure, Hung))
            advice = " If it is only slow, raise the model's `timeout`." if is_hung else ""
            raise BatchFailed(
                f"the function {failure} on {shown_input(requests[0])}.{advice}"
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

    def _call(self, requests: Sequence[Example]) -> list[Any]:
        # A single input gets the whole time limit, since its failure is final.
        is_tracing = self._has_hung and len(requests) > 1
        seconds = _TRACING_SECONDS + 5 * len(requests) * self._seconds_each if is_tracing else None
        returned = self._caller.call(
            [[one[role] for one in requests] for role in requests[0]], seconds
        )
        if not isinstance(returned, list):
            raise CallFailed(f"returned {shown(returned)} and not a list of answers")
        if len(returned) != len(requests):
            raise CallFailed(f"returned a list of {len(returned)} for a list of {len(requests)}")
        return returned


def arguments(task: Task, example: Example) -> Example:
    """What the function gets of one example, in order."""
    found = {
        role.name: example[role.name] for role in task.columns.every_input if role.name in example
    }
    if "turns" in example:
        found["text"] = messages_of(example)
    return found | ({"tools": json.loads(example["tools"])} if "tools" in example else {})
