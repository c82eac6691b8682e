"""Getting a system's answers: from its log, and by asking it for those that the log lacks."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, nullcontext
from typing import Any

import pyarrow as pa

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


class Answerer:
    """Every worker of a trial calls its methods together. Only the leader uses the log."""

    def __init__(
        self, loaded: Loaded, task: Task, store: Store, log: str, ranks: Ranks, *, may_cost: bool
    ) -> None:
        """`may_cost` is true where a reply may be paid for, so that runs take turns to ask."""
        self._loaded, self._task, self._store, self._ranks = loaded, task, store, ranks
        self._log_name, self._log, self._may_cost = log, store.answer_log(log), may_cost
        #: These are never logged, so another run tries them again.
        self._rejected: dict[str, Reply] = {}
        #: A request that the system is known to have answered.
        self._answered: Any = None

    def answer(self, inputs: pa.Table, report: Report = lambda done: None) -> pa.Table:
        """A row for each input."""
        keys = self.ask(each_row(inputs), report)
        return self._ranks.by_leader(lambda: self._read(inputs, keys))

    def ask(self, examples: Iterable[Example], report: Report) -> list[list[str]]:
        """Get the replies that the log lacks. Returns the keys of each example's requests."""
        requests: dict[str, Any] = {}
        keys = []
        for example in examples:
            own = self._loaded.requests(example)
            keys.append(list(map(request_key, own)))
            requests.update(zip(keys[-1], own, strict=True))
        if self._ranks.by_leader(lambda: bool(self._missing(requests))):
            work = make_key("requests", [self._log_name, *requests])
            turn = claimed(self._store.files, work, lambda: report(0))
            with turn if self._may_cost else nullcontext():
                self._log.refresh()
                self._ask_for_missing(requests, report)
        return keys

    def logged(self, inputs: pa.Table) -> pa.Table | None:
        """The answers, if they can be had without asking."""
        keys = [list(map(request_key, self._loaded.requests(one))) for one in each_row(inputs)]
        return (
            self._read(inputs, keys) if all(k in self._log for own in keys for k in own) else None
        )

    def _missing(self, requests: Mapping[str, Any]) -> list[str]:
        return [key for key in requests if key not in self._log and key not in self._rejected]

    def _read(self, inputs: pa.Table, keys: list[list[str]]) -> pa.Table:
        rows = [
            self._loaded.read(example, [self._rejected.get(key) or self._log[key] for key in own])
            for example, own in zip(each_row(inputs), keys, strict=True)
        ]
        return answers_table(self._task.columns.target.kind, rows)

    def _ask_for_missing(self, requests: Mapping[str, Any], report: Report) -> None:
        if not (missing := self._ranks.by_leader(lambda: self._missing(requests))):
            return
        rejected: list[Reply] = []
        done, last = 0, {}
        with closing(self._loaded.ask([requests[key] for key in missing])) as arrivals:
            for arrived in arrivals:
                last = {missing[at]: one for at, one in arrived.items() if _is_rejected(one)}
                good = {missing[at]: one for at, one in arrived.items() if not _is_rejected(one)}
                if self._ranks.is_leader:
                    self._log.add_facts(self._loaded.facts())
                    self._log.add(good)
                self._rejected |= last
                rejected += last.values()
                allowed = _MOST_REJECTED * len(requests) if self._log else 0
                if len(rejected) > max(allowed, _FEW_REJECTED):
                    raise _too_many(rejected)
                report((done := done + len(arrived)) / len(missing))
        self._answered = next((r for k, r in requests.items() if k in self._log), self._answered)
        if last and not self._still_answers():
            raise _too_many(rejected)

    def _still_answers(self) -> bool:
        """A server whose credit has run out rejects even a request that it answered before."""
        again = [] if self._answered is None else list(self._loaded.ask([self._answered]))
        return any(not _is_rejected(arrived[0]) for arrived in again)


def _is_rejected(reply: Reply) -> bool:
    return reply.get("fault") == REJECTED


def _too_many(rejected: list[Reply]) -> AnswerError:
    return AnswerError(
        f"the server rejected {len(rejected):,} of the requests, so this score is missing. The "
        "other replies are stored: run again for the rest. "
        f"The last rejection: {rejected[-1]['text']}"
    )
