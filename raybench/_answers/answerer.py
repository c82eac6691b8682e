"""Getting a system's answers: from its log, and by asking it for those that the log lacks."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from typing import Any

import pyarrow as pa

from raybench._answers.asking import arrivals, ask_all
from raybench._answers.claims import claimed
from raybench._errors import AnswerError
from raybench._keys import make_key, request_key
from raybench._reading.reader import REJECTED
from raybench._store import Reply, Store
from raybench._systems.base import Loaded
from raybench._systems.worker import Ranks
from raybench._tasks import Example, Task, answers_table, each_row

#: Takes the share of the requests that have a reply.
Report = Callable[[float], None]
#: A server may reject a few requests, or this share of them. More are no fault of single texts.
_FEW_REJECTED, _MOST_REJECTED = 3, 0.1
#: Before the rejected requests are sent again.
PAUSE_SECONDS = 0.5


class Answerer:
    """Every worker of a trial calls its methods together. Only the leader uses the log."""

    def __init__(
        self,
        loaded: Loaded,
        task: Task | None,
        store: Store,
        log: str,
        ranks: Ranks,
        *,
        may_cost: bool,
    ) -> None:
        """`may_cost` is true where a reply may be paid for, so that runs take turns to ask."""
        self._loaded, self._task, self._store, self._ranks = loaded, task, store, ranks
        self._log_name, self.log, self._may_cost = log, store.answer_log(log), may_cost
        #: Whether the log has lacked any reply.
        self.has_asked = False
        #: These are never logged, so another run tries them again.
        self._rejected: dict[str, Reply] = {}
        #: A request that the system is known to have answered.
        self._answered: Any = None

    def answer(self, inputs: pa.Table, report: Report = lambda done: None) -> pa.Table:
        """A row for each input."""
        keys = self.ask(each_row(inputs), report)
        return self._ranks.by_leader(lambda: self._table(inputs, keys))

    def rows(self, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """The answers of a function that has no task."""
        return self._read(examples, self.ask(examples, lambda done: None))

    def ask(self, examples: Iterable[Example], report: Report) -> list[list[str]]:
        """Get the replies that the log lacks. Returns the keys of each example's requests."""
        keys, requests = self._requests(examples)
        if self._ranks.by_leader(lambda: bool(self._missing(requests))):
            work = make_key("requests", [self._log_name, *requests])
            turn = claimed(self._store.files, work, lambda: report(0))
            with turn if self._may_cost else nullcontext():
                self.log.refresh()
                self._ask_for_missing(requests, report)
        return keys

    def logged(self, inputs: pa.Table) -> pa.Table | None:
        """The answers, if they can be had without asking."""
        keys, requests = self._requests(each_row(inputs))
        is_logged = all(key in self.log for key in requests)
        return self._table(inputs, keys) if is_logged else None

    def _requests(self, examples: Iterable[Example]) -> tuple[list[list[str]], dict[str, Any]]:
        """The keys of each example's requests, and each distinct request by its key."""
        keys, requests = [], dict[str, Any]()
        for example in examples:
            own = self._loaded.requests(example)
            keys.append(list(map(request_key, own)))
            requests.update(zip(keys[-1], own, strict=True))
        return keys, requests

    def _missing(self, requests: Mapping[str, Any]) -> list[str]:
        return [key for key in requests if key not in self.log and key not in self._rejected]

    def _table(self, inputs: pa.Table, keys: list[list[str]]) -> pa.Table:
        assert self._task
        return answers_table(self._task.columns.target.kind, self._read(each_row(inputs), keys))

    def _read(self, examples: Iterable[Example], keys: list[list[str]]) -> list[dict[str, Any]]:
        log, rejected = self.log, self._rejected
        return [
            self._loaded.read(example, [log[key] if key in log else rejected[key] for key in own])
            for example, own in zip(examples, keys, strict=True)
        ]

    def _ask_for_missing(self, requests: Mapping[str, Any], report: Report) -> None:
        """A rejection may pass, so it counts only once a further round gets none through."""
        if not (missing := self._ranks.by_leader(lambda: self._missing(requests))):
            return
        self.has_asked = True
        rejected = self._ask_once(missing, requests, report)
        answered = (request for key, request in requests.items() if key in self.log)
        self._answered, before = next(answered, self._answered), len(missing) + 1
        while 0 < len(rejected) < before:
            time.sleep(PAUSE_SECONDS)
            if not self._still_answers():
                raise _too_many(rejected)
            before = len(rejected)
            rejected = self._ask_once(list(rejected), requests, lambda _: report(1))
        self._rejected |= rejected

    def _ask_once(
        self, keys: list[str], requests: Mapping[str, Any], report: Report
    ) -> dict[str, Reply]:
        """Logs the replies, and returns the rejections."""
        rejected, done = dict[str, Reply](), 0
        with closing(arrivals(self._loaded, [requests[key] for key in keys])) as stream:
            for arrived in stream:
                replies = {keys[at]: reply for at, reply in arrived.items()}
                rejected |= {key: reply for key, reply in replies.items() if _is_rejected(reply)}
                if self._ranks.is_leader:
                    self.log.add_facts(self._loaded.facts())
                    self.log.add({key: replies[key] for key in replies if key not in rejected})
                allowed = _MOST_REJECTED * len(requests) if self.log else 0
                if len(rejected) > max(allowed, _FEW_REJECTED):
                    raise _too_many(rejected)
                report((done := done + len(arrived)) / len(keys))
        return rejected

    def _still_answers(self) -> bool:
        """A server whose credit has run out rejects even a request that it answered before."""
        known = [] if self._answered is None else [self._answered]
        return not all(map(_is_rejected, ask_all(self._loaded, known)))


def _is_rejected(reply: Reply) -> bool:
    return reply.get("fault") == REJECTED


def _too_many(rejected: Mapping[str, Reply]) -> AnswerError:
    return AnswerError(
        f"the server rejected {len(rejected):,} of the requests, so this score is missing. The "
        "other replies are stored: run again for the rest. "
        f"The last rejection: {[*rejected.values()][-1]['text']}"
    )
