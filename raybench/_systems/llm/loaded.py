"""A language model that is ready to be asked: its queries for an example, and its answer."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._keys import make_key, request_key
from raybench._reading.reader import REJECTED
from raybench._store import Store, SystemConditions
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.llm.prompt import Prompt, conversation
from raybench._systems.llm.queries import Completion, Completions, Conversation, Query
from raybench._tasks import Example, Task


class LoadedLlm(Loaded):
    thinks: bool | None = False

    def __init__(self, log: str, prompt: Prompt, task: Task, store: Store) -> None:
        """`log` is a key of all that a reply depends on, besides its query."""
        self.log, self._prompt, self._format = log, prompt, prompt.format(task)
        self._reader, self._shots = prompt.reader(task), self._draw_shots(task, store)

    @abstractmethod
    def complete(self, queries: Sequence[Query]) -> Completions:
        """They all ask for a likelihood, or all for a text."""

    @abstractmethod
    def shown(self, conversation: Conversation) -> str:
        """The prompt as the model gets it."""

    def requests(self, example: Example) -> list[Query]:
        asked, prompt = self._conversation(example), self._prompt
        if prompt.max_new_tokens:
            return [Query(asked, max_new_tokens=prompt.max_new_tokens)]
        return [
            Query(asked, answer, ends=prompt.ends_labels)
            for answer in self._format.candidates(example)
        ]

    def ask(self, requests: Sequence[Query]) -> Arrivals:
        with closing(self.complete(requests)) as arrivals:
            for replies in arrivals:
                yield {at: asdict(reply) for at, reply in replies.items()}

    def with_room(self, query: Query) -> Query | None:
        may_think = self._prompt.may_think and query.max_new_tokens
        return replace(query, has_room=True) if may_think else None

    def read(self, example: Example, replies: list[dict[str, Any]]) -> dict[str, Any]:
        found = [Completion(**reply) for reply in replies]
        counts = [reply.prompt_tokens for reply in found if reply.prompt_tokens]
        usage = {
            # Examples with the same queries share their replies, which were paid for once.
            "queries": make_key("queries", list(map(request_key, self.requests(example)))),
            "requests": len(found),
            "prompt_tokens": sum(counts) if len(counts) == len(found) else None,
            "reply_tokens": sum(reply.reply_tokens or 0 for reply in found),
            "truncated": found[0].truncated,
        }
        if self._prompt.max_new_tokens:
            return self._reader.read(found[0].text, example, found[0].fault) | usage
        return self._choose(found, example) | usage

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        return SystemConditions(
            token_ratio=None,
            truncated_share=pc.mean(answers["truncated"]).as_py(),
            precision=self.hardware()["precision"],
            prompt=self.shown(self._conversation(inputs.slice(0, 1).to_pylist()[0])),
        )

    def _draw_shots(self, task: Task, store: Store) -> tuple[tuple[str, str], ...]:
        """The same for every example, so that the start of every prompt is computed only once."""
        if not self._prompt.shots_from:
            return ()
        train = pa.concat_tables(store.shard_parts(self._prompt.shots_from))
        drawn = np.random.RandomState(0).permutation(len(train))[: self._prompt.shots]
        inputs, examples = (table.take(drawn).to_pylist() for table in (task.inputs(train), train))
        return tuple(
            (conversation(self._format, given).prompt, self._format.gold(given | example))
            for given, example in zip(inputs, examples, strict=True)
        )

    def _conversation(self, example: Example) -> Conversation:
        return conversation(
            self._format, example, self._prompt.system, self._shots, self._prompt.tools
        )

    def _choose(self, replies: list[Completion], example: Example) -> dict[str, Any]:
        row = self._format.choose(
            np.array([reply.log_likelihood or 0 for reply in replies]), example
        )
        if causes := [reply.text for reply in replies if reply.fault == REJECTED]:
            unanswered = dict.fromkeys(row, self._reader.shape.no_answer(example))
            return unanswered | {"confidence": None, "reply": causes[0], "fault": REJECTED}
        return row | {"reply": None, "fault": None}
