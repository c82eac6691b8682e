"""Asking a system again for some stored answers, and telling a change from chance.

Where a new answer differs from the stored one, the input is asked a third time. If the system has
changed, the third answer favours one of the two. If it only varies by chance, the stored answer is
as good as the new one, and the third sides with each equally often. A sign test tells which.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from raybench._answers.asking import ask_all
from raybench._errors import AnswerError
from raybench._reading.reader import REJECTED
from raybench._store import Reply
from raybench._systems.base import Loaded, Needs, System

#: A fact in the log of a system that changed during a run. The next run starts a new edition.
MIXED_ANSWERS = "(changed during a run)"
#: The requests that are always sent, and the most that a suspicion may add.
_USUAL_REQUESTS, _MOST_REQUESTS = 45, 500
#: A function is asked for all its answers if that takes no longer than this.
_CHEAP_SECONDS = 10
_SMALLEST_BATCH, _ASKED_ALONE = 8, 10
#: How often the third answer may side with the new one in a system that has changed. It is seldom
#: where the system has begun to answer at random.
_RATES_AFTER_A_CHANGE = np.array([0.0001, 0.05, 0.2, 0.35, 0.65, 0.8, 0.95, 0.9999])
#: The likelihood ratios at which to keep on asking, and to call it a change. Chance ever reaches a
#: ratio of r in at most 1 of r tries, however often one looks (Ville's inequality).
_SUSPECT, _CHANGED = 10, 400
#: Numbers that are closer than this are equal. A model's sums depend a little on its batch.
_TOLERANCE = 1e-3
_NOT_THE_ANSWER = ("prompt_tokens", "reply_tokens", "source", "truncated")


@dataclass(frozen=True)
class Stored:
    key: str
    request: Any
    reply: Reply


def answer_of(gist: Reply, *, with_confidence: bool) -> list[Any]:
    left_out = _NOT_THE_ANSWER if with_confidence else (*_NOT_THE_ANSWER, "confidence")
    return [value for name, value in sorted(gist.items()) if name not in left_out]


class SignTest:
    """Of one aspect of the replies: what each input's stored and new answers show."""

    def __init__(self, aspect: Callable[[Any, Reply], Any]) -> None:
        self._aspect = aspect
        #: The inputs whose new answer is not the stored one, and those with two different new ones.
        self.differing: set[str] = set()
        self.varied: set[str] = set()
        #: The inputs whose third answer was nearer to the new one, and nearer to the stored one.
        self._for_new = self._for_stored = 0

    def add(self, stored: Stored, replies: Sequence[Reply]) -> None:
        """The last of an input's new replies has just arrived."""
        if stored.reply == replies[0] == replies[-1]:
            return
        old, first, last = (
            self._aspect(stored.request, reply) for reply in (stored.reply, replies[0], replies[-1])
        )
        if _distance(first, last):
            self.varied.add(stored.key)
        if _distance(old, first):
            self.differing.add(stored.key)
            if len(replies) == 2:
                self._for_new += _distance(last, first) < _distance(last, old)
                self._for_stored += _distance(last, old) < _distance(last, first)

    def exceeds(self, ratio: float) -> bool:
        """Whether a change is so many times as likely as chance to give these third answers."""
        rates = _RATES_AFTER_A_CHANGE
        logs = self._for_new * np.log(2 * rates) + self._for_stored * np.log(2 - 2 * rates)
        return bool(np.logaddexp.reduce(logs) >= math.log(ratio * len(rates)))

    @property
    def shows_a_change(self) -> bool:
        return self.exceeds(_CHANGED)

    @property
    def differs_steadily(self) -> bool:
        """Whether some answers are new, in a system that has always agreed with itself."""
        return bool(self.differing) and not self.varied


class Recheck:
    """One system's new replies. `loaded` has each way in which a job reads them."""

    def __init__(self, system: System, loaded: Sequence[Loaded]) -> None:
        self._loaded = loaded
        # A server may charge for each request, however quick it is.
        self._cheap_seconds = 0 if system.needs is Needs.CONNECTION else _CHEAP_SECONDS
        self.requests = self._rejections = 0
        #: By the key of the request.
        self.stored: dict[str, Stored] = {}
        self.new: dict[str, list[Reply]] = {}
        #: A confidence that wavers must not hide a few changed answers, so there are two tests.
        self.answers = SignTest(self._aspect(with_confidence=False))
        self.with_confidences = SignTest(self._aspect(with_confidence=True))

    def ask_in_order(self, sample: Sequence[Stored], more: Callable[[], int]) -> None:
        """Ask until a change shows, or `more` wants no more inputs and the rest are not cheap."""
        done, seconds_each = 0, math.inf
        while done < len(sample) and not self.answers.shows_a_change:
            left = len(sample) - done
            wanted = left if seconds_each * left < self._cheap_seconds else more()
            if (size := min(wanted, left, max(done, _SMALLEST_BATCH))) < 1:
                return
            started = time.monotonic()
            self.ask(sample[done : done + size])
            done, seconds_each = done + size, (time.monotonic() - started) / size

    def ask(self, batch: Sequence[Stored]) -> None:
        self._send(batch)
        differing = self.with_confidences.differing
        thirds = [old for old in batch if old.key in differing and len(self.new[old.key]) == 1]
        # The first few go alone, so that an answer that depends on its batch shows as chance.
        alone = max(_ASKED_ALONE + len(thirds) - len(differing), 0)
        for group in (*([stored] for stored in thirds[:alone]), thirds[alone:]):
            self._send(group)

    def describe(self, test: SignTest) -> str:
        count = f"{len(test.differing)} of {len(self.new):,} inputs"
        return f"{count} that were asked again got another answer"

    @property
    def new_source(self) -> str | None:
        """A server's replies name its model and its build. Some servers have several builds."""
        before = [old.reply["source"] for old in self.stored.values() if old.reply.get("source")]
        now = [new["source"] for own in self.new.values() for new in own if new.get("source")]
        if now and 0 < len(set(before)) <= len(before) / 2 and set(before).isdisjoint(now):
            return f"its replies now come from {now[0]!r}, and no longer from {before[0]!r}"
        return None

    def _aspect(self, *, with_confidence: bool) -> Callable[[Any, Reply], Any]:
        return lambda request, reply: [
            answer_of(loaded.gist(request, reply), with_confidence=with_confidence)
            for loaded in self._loaded
        ]

    def _send(self, batch: Sequence[Stored]) -> None:
        replies = ask_all(self._loaded[0], [stored.request for stored in batch])
        self.requests += len(batch)
        for stored, reply in zip(batch, replies, strict=True):
            if reply.get("fault") == REJECTED:
                self._rejections += 1
                if self._rejections > self.requests / 2:
                    raise AnswerError(f"the server rejects requests that it took: {reply['text']}")
                continue
            self.stored[stored.key] = stored
            self.new.setdefault(stored.key, []).append(reply)
            for test in self.answers, self.with_confidences:
                test.add(stored, self.new[stored.key])


def find_change(recheck: Recheck, sample: Sequence[Stored], needed: int = 0) -> str | None:
    """What shows that the system has changed. It asks for at least `needed` of the sample."""
    tests = recheck.answers, recheck.with_confidences

    def more() -> int:
        if any(test.shows_a_change for test in tests):
            return 0
        is_suspect = any(test.exceeds(_SUSPECT) for test in tests)
        allowed = _MOST_REQUESTS if is_suspect else _USUAL_REQUESTS
        # Each input may take two requests.
        return max((allowed + 1 - recheck.requests) // 2, needed - len(recheck.new))

    recheck.ask_in_order(sample, more)
    # One new answer is a change only if the system never varies, which takes many answers to show.
    limit = recheck.requests + _MOST_REQUESTS
    suspects = cycle([recheck.stored[key] for key in sorted(tests[1].differing)])
    others = cycle(list(recheck.stored.values()))
    while not any(test.shows_a_change for test in tests) and recheck.requests < limit:
        if not any(test.differs_steadily for test in tests):
            break
        batch = [next(suspects), *islice(others, _SMALLEST_BATCH - 1)]
        recheck.ask(list({stored.key: stored for stored in batch}.values()))
    changed = [test for test in tests if test.shows_a_change or test.differs_steadily]
    return recheck.describe(changed[0]) if changed else recheck.new_source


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
