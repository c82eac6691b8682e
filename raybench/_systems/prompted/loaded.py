"""Asking a language model. No query is ever made twice, since each reply is kept in the store."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._keys import make_key
from raybench._store import Store
from raybench._store.records import Hardware, SystemConditions
from raybench._store.retries import with_retries
from raybench._systems.base import Loaded
from raybench._systems.prompted import reading
from raybench._systems.prompted.exchange import Backend, Conversation, Query, Reply
from raybench._systems.prompted.prompt import Prompt, conversation
from raybench._tasks import Task
from raybench._tasks.base import Example
from raybench._tasks.replies import REFUSED, UNREADABLE


class LoadedPrompted(Loaded):
    def __init__(
        self, backend: Backend, model: str, prompt: Prompt, task: Task, store: Store
    ) -> None:
        """`model` is a key of all that a reply depends on, besides its query."""
        self._backend, self._model, self._store = backend, model, store
        self._prompt, self._format = prompt, prompt.format(task)
        self._shots = self._draw_shots(task)
        stored = with_retries(partial(store.replies, model))
        self._replies = {key: Reply(**reply) for key, reply in stored.items()}

    def answer(self, inputs: pa.Table, **options: int) -> pa.Table:
        examples = inputs.to_pylist()
        keyed = [{_key(query): query for query in self._queries(one)} for one in examples]
        new = {
            key: q for queries in keyed for key, q in queries.items() if key not in self._replies
        }
        done = 0
        for count in self._backend.ask(list(new.values()), self._keep) if new else ():
            done += count
            self.on_progress(done / len(new))

        rows = [self._row(example) for example in examples]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        types = {"prediction": self._format.type, "fault": pa.string()}
        types |= dict.fromkeys(["prompt_tokens", "reply_tokens"], pa.int64())
        return pa.table({name: pa.array(one, types.get(name)) for name, one in columns.items()})

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        replies, clean_replies = map(self._first_replies, (inputs, clean))
        # The clean text's tokens are known only if level 0 was asked for too.
        tokens, clean_tokens = map(_prompt_tokens, (replies, clean_replies))
        first = self._conversation(inputs.slice(0, 1).to_pylist()[0])
        return SystemConditions(
            token_ratio=tokens / clean_tokens if tokens and clean_tokens else None,
            truncated_share=float(np.mean([bool(one and one.truncated) for one in replies])),
            precision=self.hardware()["precision"],
            prompt=self._backend.shown(first),
            prompt_tokens=pc.sum(answers["prompt_tokens"]).as_py(),
            reply_tokens=pc.sum(answers["reply_tokens"]).as_py(),
        )

    def hardware(self) -> Hardware:
        return self._backend.hardware()

    def close(self) -> None:
        self._backend.close()

    def _draw_shots(self, task: Task) -> tuple[tuple[str, str], ...]:
        """The same for every example, so that the start of every prompt is computed only once."""
        if not self._prompt.shots_from:
            return ()
        train = pa.concat_tables(
            self._store.parts(self._store.whole_shard(self._prompt.shots_from))
        )
        drawn = np.random.RandomState(0).permutation(len(train))[: self._prompt.shots]
        inputs, examples = (table.take(drawn).to_pylist() for table in (task.inputs(train), train))
        return tuple(
            (conversation(self._format, one).prompt, self._format.gold(one | example))
            for one, example in zip(inputs, examples, strict=True)
        )

    def _conversation(self, example: Example) -> Conversation:
        return conversation(self._format, example, self._prompt.system, self._shots)

    def _queries(self, example: Example) -> list[Query]:
        asked = self._conversation(example)
        if self._prompt.max_new_tokens:
            return [Query(asked, max_new_tokens=self._prompt.max_new_tokens)]
        return [Query(asked, candidate) for candidate in self._format.candidates(example)]

    def _keep(self, replies: dict[Query, Reply]) -> None:
        by_key = {_key(query): reply for query, reply in replies.items()}
        saved = {key: asdict(reply) for key, reply in by_key.items()}
        with_retries(partial(self._store.save_replies, self._model, saved))
        self._replies.update(by_key)

    def _first_replies(self, inputs: pa.Table) -> list[Reply | None]:
        return [self._replies.get(_key(self._queries(one)[0])) for one in inputs.to_pylist()]

    def _row(self, example: Example) -> dict[str, Any]:
        keys = list(map(_key, self._queries(example)))
        replies = [self._replies[key] for key in keys]
        usage = {
            # Examples with the same queries share their replies, which were paid for once.
            "queries": make_key("queries", keys),
            "requests": len(keys),
            "prompt_tokens": _prompt_tokens(replies),
            "reply_tokens": sum(reply.reply_tokens or 0 for reply in replies),
        }
        if self._prompt.max_new_tokens:
            return self._read(replies[0], example) | usage
        log_likelihoods = np.array([reply.log_likelihood for reply in replies])
        return self._format.choose(log_likelihoods, example) | usage

    def _read(self, reply: Reply, example: Example) -> dict[str, Any]:
        answer, fault = self._format.read(reply.text, example), reply.fault
        if answer is not None and self._format.has_fixed_answers:
            # The answer is whole, whatever the model went on to say.
            fault = None
        elif reading.is_refusal(reply.text):
            fault = REFUSED
        elif answer is None:
            fault = fault or UNREADABLE
        prediction = self._format.no_answer if answer is None else answer
        return {"prediction": prediction, "reply": reply.text, "fault": fault}


def _key(query: Query) -> str:
    return make_key("query", query)


def _prompt_tokens(replies: Sequence[Reply | None]) -> int | None:
    counts = [reply.prompt_tokens for reply in replies if reply and reply.prompt_tokens]
    return sum(counts) if len(counts) == len(replies) else None
