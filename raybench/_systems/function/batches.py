"""Calling a function on many examples, in batches, and finding the example that it fails on."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import tenacity

from raybench._batching import Batcher, BatchFailed
from raybench._systems.function.calling import Caller, CallFailed, Hung
from raybench._systems.quoting import shown, shown_input
from raybench._tasks import Example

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


class CallBatches:
    def __init__(self, caller: Caller, size: int | None = None) -> None:
        """With a `size`, the batches are in order, and the same on every machine."""
        self._caller, self._batcher = caller, Batcher(rows=size or _FIRST_BATCH)
        self._is_fixed, self._seconds_each = size is not None, 0.0
        self._has_failed = self._has_hung = False

    def results(self, examples: Sequence[Example], *settings: Any) -> Iterator[dict[int, Any]]:
        """What the function returns, by the index of the example, a batch at a time.

        Its arguments are a list for each key of the examples, and then the `settings`.
        """

        def run(batch: list[int]) -> list[Any]:
            return self._run([examples[at] for at in batch], settings)

        lengths = [len(str(example)) for example in examples]
        indexes = range(len(examples))
        return self._batcher.map(run, indexes, lengths.__getitem__, keep_order=self._is_fixed)

    def _run(self, examples: list[Example], settings: Sequence[Any]) -> list[Any]:
        started = time.monotonic()
        try:
            returned = _RETRYING(self._call, examples, settings)
        except CallFailed as failure:
            self._has_failed = True
            self._has_hung |= (is_hung := isinstance(failure, Hung))
            advice = " If it is only slow, raise its `timeout`." if is_hung else ""
            raise BatchFailed(
                f"the function {failure} on {shown_input(examples[0])}.{advice}"
            ) from failure.__cause__
        seconds = time.monotonic() - started
        self._seconds_each = seconds / len(examples)
        is_quick = len(examples) == self._batcher.rows and seconds < _QUICK_SECONDS
        if is_quick and not (self._is_fixed or self._has_failed):
            self._batcher.rows = min(len(examples) * _GROWTH, _LARGEST_BATCH)
        return returned

    def _call(self, examples: Sequence[Example], settings: Sequence[Any]) -> list[Any]:
        # A single input gets the whole time limit, since its failure is final.
        is_tracing = self._has_hung and len(examples) > 1
        seconds = _TRACING_SECONDS + 5 * len(examples) * self._seconds_each if is_tracing else None
        columns = [[example[role] for example in examples] for role in examples[0]]
        returned = self._caller.call([*columns, *settings], seconds)
        if not isinstance(returned, list):
            raise CallFailed(f"returned {shown(returned)} and not a list of answers")
        if len(returned) != len(examples):
            raise CallFailed(f"returned a list of {len(returned)} for a list of {len(examples)}")
        return returned
