"""Asking a language model behind an OpenAI-compatible server."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, cast

from raybench._errors import InputError
from raybench._reading.reader import REFUSED, REJECTED
from raybench._store import Facts, Store
from raybench._systems.http import responses
from raybench._systems.http.server import NoAnswer, Post, Rejected, Server
from raybench._systems.llm.loaded import LoadedLlm
from raybench._systems.llm.prompt import Prompt
from raybench._systems.llm.queries import LIMITS, Completion, Completions, Conversation, Query
from raybench._tasks import Task, as_lines

Read = Callable[[Any], Completion]
#: The keys of a model's listing that say which it is. Others, such as `created`, vary by the call.
_IDENTITY = ("id", "root", "parent", "owned_by", "meta", "digest", "revision", "version")
#: The limit on tokens for a model that thinks, and how far it is lowered for a small context.
_THINKING_ROOM, _LEAST_THINKING_ROOM = 8192, 1024
_ABOUT_THE_LIMIT = re.compile(r"max_\w*tokens|context")


class ServedLlm(LoadedLlm):
    """It learns from the first replies which settings the server takes."""

    def __init__(
        self,
        log: str,
        prompt: Prompt,
        task: Task,
        store: Store,
        server: Server,
        model: str,
        chat: bool,
    ) -> None:
        super().__init__(log, prompt, task, store)
        self._server, self._model, self._chat = server, model, chat
        self._options = json.loads(prompt.options or "{}")
        self._limit_name, self._thinking_room = "max_tokens", _THINKING_ROOM
        self._temperature: int | None = 0
        self.thinks = None

    def complete(self, queries: Sequence[Query]) -> Completions:
        return self._server.each(queries, self._send)

    def with_room(self, query: Query) -> Query | None:
        return super().with_room(query) if self._chat else None

    def facts(self) -> Facts:
        return {"the model that the server lists": self._listed} if self._listed else {}

    def shown(self, conversation: Conversation) -> str:
        if not self._chat:
            return conversation.as_text()
        return "\n\n".join(as_lines([message]) for message in conversation.as_messages())

    def close(self) -> None:
        self._server.close()

    @cached_property
    def _listed(self) -> str | None:
        """A server with one model, such as llama.cpp's, answers to any name."""
        match self._server.get("models"):
            case {"data": [*entries]}:
                models = [entry for entry in entries if isinstance(entry, dict)]
                named = [model for model in models if model.get("id") == self._model] or models
                if len(named) == 1:
                    return json.dumps({key: named[0].get(key) for key in _IDENTITY}, sort_keys=True)
        return None

    async def _send(self, query: Query) -> Completion:
        """A request that is rejected for one of our own settings is sent again without it."""
        path, body, read = self._request(query)
        while True:
            try:
                reply = await self._server.post(
                    partial(Post, path, body), partial(responses.parsed, read)
                )
            except NoAnswer as failure:
                raise NoAnswer(f"{failure}, for {query.conversation.prompt[:200]!r}") from None
            except Rejected as rejection:
                cause = str(rejection)
            else:
                return responses.unless_cut(reply, query.conversation.as_text())
            if responses.FILTERED.search(cause) and query.max_new_tokens:
                return Completion(fault=REFUSED)
            if "v1/responses" in cause and "tools" in body:
                raise InputError(
                    f"the server answered {cause}. raybench asks through chat completions, where "
                    "this model takes tools only without reasoning. Give it "
                    "`options: {reasoning_effort: none}`."
                )
            self._adapt(cause, body, query.has_room)
            rejected_body, (path, body, read) = body, self._request(query)
            if body == rejected_body:
                return Completion(cause, fault=REJECTED)

    def _adapt(self, cause: str, body: dict[str, Any], has_room: bool) -> None:
        """Change whichever of our own settings the server has rejected."""
        if "max_completion_tokens" in cause and "max_tokens" in body and "messages" in body:
            # OpenAI's newer models take only this name, which many other servers do not know.
            self._limit_name = "max_completion_tokens"
        elif "temperature" in cause:
            self._temperature = None
        elif has_room and _ABOUT_THE_LIMIT.search(cause):
            halved = body.get(self._limit_name, 0) // 2
            self._thinking_room = min(self._thinking_room, max(halved, _LEAST_THINKING_ROOM))

    def _request(self, query: Query) -> tuple[str, dict[str, Any], Read]:
        """The path, the body, and the function that reads the response."""
        prompt, limit = query.conversation.as_text(), query.max_new_tokens
        path, read = "completions", cast(Read, responses.read_completion)
        body: dict[str, Any] = {"prompt": prompt, "max_tokens": limit}
        if query.candidate is not None:
            whole = prompt + query.continuation
            body = {"prompt": whole, "max_tokens": 1, "echo": True, "logprobs": 1}
            read = partial(responses.read_likelihood, prompt, query.continuation)
        elif self._chat:
            path, read = "chat/completions", responses.read_chat
            body = {"messages": query.conversation.as_messages()}
            if query.conversation.tools:
                body["tools"] = json.loads(query.conversation.tools)
            if not any(map(self._options.get, LIMITS)):
                body[self._limit_name] = self._thinking_room if query.has_room else limit
        body = {"model": self._model, "temperature": self._temperature, **body, **self._options}
        return path, {name: value for name, value in body.items() if value is not None}, read
