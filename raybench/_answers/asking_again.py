"""Asking a system again for some stored answers, and telling a change from chance.

Where a new answer differs from the stored one, the input is asked a third time. If the system has
changed, the third answer sides with the new one. If it only varies by chance, the stored answer is
as good as the new one, and the third sides with each equally often. A sign test tells which.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

from rapidfuzz.distance import Levenshtein

from raybench._answers.asking import ask_all
from raybench._errors import AnswerError
from raybench._reading.reader import REJECTED
from raybench._store import Reply
from raybench._systems.base import Loaded
from raybench._tasks import LIKELIEST, PROBABILITIES

#: The requests that are sent unless they point to a change, and the most that may settle one.
USUAL_REQUESTS, _MOST_REQUESTS = 45, 200
_BATCH = 8
#: The sign test's p-values at which to call it a change, and at which to keep on asking.
_CHANGED, _SUSPECT = 0.005, 0.05
#: Numbers that are closer than this are equal. A model's sums depend a little on its batch.
_TOLERANCE = 1e-3
_NOT_THE_ANSWER = ("prompt_tokens", "reply_tokens", "source", "truncated", LIKELIEST, PROBABILITIES)


@dataclass(frozen=True)
class Stored:
    key: str
    request: Any
    reply: Reply


@dataclass(frozen=True)
class Recheck:
    #: How many inputs were asked again, and how many of them got two different new answers.
    inputs: int
    varied: int
    #: What shows that the system has changed, if it has.
    change: str | None


def ask_again(loaded: Loaded, sample: Sequence[Stored]) -> Recheck:
    """It takes the sample in order, and only as much of it as it needs."""
    evidence, waiting = _Evidence(loaded), list(sample)
    while waiting and evidence.p_value >= _CHANGED:
        # Each input may take two requests.
        if (size := min(_BATCH, (USUAL_REQUESTS + 1 - evidence.requests) // 2)) < 1:
            break
        evidence.ask(waiting[:size])
        del waiting[:size]
    # More inputs, or the same ones once more, may yet show that the differences are chance.
    more = cycle([*waiting, *sample[: len(sample) - len(waiting)]])
    while evidence.is_unsettled and evidence.requests < _MOST_REQUESTS:
        evidence.ask(list(islice(more, min(_BATCH, len(sample)))))
    return Recheck(len(evidence.new), evidence.varied, evidence.change or evidence.new_source)


def answer_of(reply: Reply) -> list[Any]:
    return [value for name, value in sorted(reply.items()) if name not in _NOT_THE_ANSWER]


@dataclass
class _Evidence:
    loaded: Loaded
    requests: int = 0
    #: By the key of the request: the stored reply, and the new ones.
    stored: dict[str, Reply] = field(default_factory=dict)
    new: dict[str, list[Reply]] = field(default_factory=dict)
    #: The inputs whose third answer was nearer to the new one, and nearer to the stored one.
    for_new: int = 0
    for_stored: int = 0

    def ask(self, batch: Sequence[Stored]) -> None:
        for one, reply in zip(batch, self._replies(batch), strict=True):
            self.stored[one.key] = one.reply
            (replies := self.new.setdefault(one.key, [])).append(reply)
            if len(replies) == 1 and _between(one.reply, reply):
                # Alone, so that an answer that depends on its batch shows as chance.
                replies += self._replies([one])
                to_stored, to_new = _between(replies[1], one.reply), _between(replies[1], reply)
                self.for_new += to_new < to_stored
                self.for_stored += to_stored < to_new

    @property
    def varied(self) -> int:
        return sum(any(_between(own[0], one) for one in own[1:]) for own in self.new.values())

    @property
    def p_value(self) -> float:
        """How often chance alone would side with the new answers at least this much."""
        count = self.for_new + self.for_stored
        return sum(math.comb(count, k) for k in range(self.for_new, count + 1)) / (1 << count)

    @property
    def is_unsettled(self) -> bool:
        is_suspect = self.p_value < _SUSPECT or (self.for_new > 0 and not self.varied)
        return is_suspect and self.p_value >= _CHANGED

    @property
    def change(self) -> str | None:
        """For a system that always agrees with itself, a single difference is enough."""
        if self.p_value < _CHANGED or (self.for_new and not self.varied):
            return (
                f"{self.for_new} of {len(self.new)} inputs that were asked again got another answer"
            )
        return None

    @property
    def new_source(self) -> str | None:
        """A server's replies name its model and its build. Some servers have several builds."""
        before = [one["source"] for one in self.stored.values() if one.get("source")]
        now = [one["source"] for own in self.new.values() for one in own if one.get("source")]
        if now and 0 < len(set(before)) <= len(before) / 2 and set(before).isdisjoint(now):
            return f"its replies now come from {now[0]!r}, and no longer from {before[0]!r}"
        return None

    def _replies(self, batch: Sequence[Stored]) -> list[Reply]:
        replies = ask_all(self.loaded, [stored.request for stored in batch])
        self.requests += len(batch)
        if rejected := [one["text"] for one in replies if one.get("fault") == REJECTED]:
            raise AnswerError(f"the server rejected a request that it once took: {rejected[0]}")
        return list(map(self.loaded.gist, (stored.request for stored in batch), replies))


def _between(first: Reply, second: Reply) -> float:
    return _distance(answer_of(first), answer_of(second))


def _distance(first: Any, second: Any) -> float:
    """Zero for answers that count as the same."""
    if isinstance(first, float) and isinstance(second, float):
        gap = abs(first - second) / max(abs(first), abs(second), 1)
        return gap if gap > _TOLERANCE else 0
    if isinstance(first, str) and isinstance(second, str):
        return float(Levenshtein.distance(first, second))
    if isinstance(first, list) and isinstance(second, list):
        return sum(map(_distance, first, second)) + abs(len(first) - len(second))
    return float(first != second)
