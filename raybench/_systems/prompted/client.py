"""Asking a language model behind an OpenAI-compatible server."""

import json
import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from raybench._errors import InputError
from raybench._store.answer_log import Facts
from raybench._store.records import Hardware
from raybench._systems.prompted.exchange import (
    Conversation,
    Query,
    Replies,
    Reply,
    continuing,
    up_to_separator,
)
from raybench._systems.prompted.server import NoAnswer, Rejected, Server
from raybench._tasks.replies import CUT_SHORT, REFUSED, REJECTED

_FILTERED = re.compile(r"content_filter|content_policy_violation")
#: The keys of a model's listing that say which it is. Others, such as `created`, vary by the call.
_IDENTITY = ("id", "root", "parent", "owned_by", "meta", "digest", "revision", "version")


class ServerBackend:
    def __init__(self, server: Server, model: str, chat: bool) -> None:
        self._server, self._model, self._chat = server, model, chat
        self._limit_name = "max_tokens"

    def ask(self, queries: Sequence[Query]) -> Replies:
        return self._server.each(queries, self._reply)

    def facts(self) -> Facts:
        return {"the model that the server lists": self._listed} if self._listed else {}

    def shown(self, conversation: Conversation) -> str:
        if not self._chat:
            return conversation.as_text()
        return "\n\n".join("{role}: {content}".format(**one) for one in conversation.as_messages())

    def hardware(self) -> Hardware:
        return Hardware(
            device=None, precision=None, on_gpu=False, workers=1, threads=None, versions={}
        )

    def close(self) -> None:
        self._server.close()

    @cached_property
    def _listed(self) -> str | None:
        """A server with one model, such as llama.cpp's, answers to any name."""
        match self._server.get("models"):
            case {"data": [*entries]}:
                models = [one for one in entries if isinstance(one, dict)]
                named = [one for one in models if one.get("id") == self._model] or models
                if len(named) == 1:
                    return json.dumps({key: named[0].get(key) for key in _IDENTITY}, sort_keys=True)
        return None

    async def _reply(self, query: Query, tries: int = 2) -> Reply:
        """A rejection counts only if it comes twice."""
        try:
            return await self._server.post(*self._request(query))
        except NoAnswer as failure:
            raise NoAnswer(f"{failure}, for {query.conversation.prompt[:200]!r}") from None
        except Rejected as rejection:
            cause = str(rejection)
        if _FILTERED.search(cause) and query.max_new_tokens:
            return Reply(fault=REFUSED)
        if "max_completion_tokens" in cause:
            # OpenAI's newer models take only this name, which many other servers do not know.
            self._limit_name = "max_completion_tokens"
        return await self._reply(query, tries - 1) if tries > 1 else Reply(cause, fault=REJECTED)

    def _request(self, query: Query) -> tuple[str, dict[str, Any], Any]:
        """The path, the body, and the function that reads the response."""
        body: dict[str, Any] = {"model": self._model, "temperature": 0}
        prompt = query.conversation.as_text()
        if query.candidate is not None:
            whole = prompt + continuing(prompt, query.candidate)
            body |= {"prompt": whole, "max_tokens": 1, "echo": True, "logprobs": 1}
            return "completions", body, partial(_read_likelihood, len(prompt), len(whole))
        if not self._chat:
            body |= {"prompt": prompt, "max_tokens": query.max_new_tokens}
            return "completions", body, _read_completion
        messages = query.conversation.as_messages()
        body |= {"messages": messages, self._limit_name: query.max_new_tokens}
        return "chat/completions", body, _read_chat


def _choice(response: Any) -> Any:
    """A provider that fails after its gateway has sent the status 200 says so in the body."""
    if error := response.get("error"):
        raise NoAnswer(f"200 with the error {error}")
    choice = response["choices"][0]
    if (reason := choice.get("finish_reason")) in ("error", "abort") or choice.get("error"):
        raise NoAnswer(f"200 with the finish_reason {reason} {choice.get('error') or ''}")
    return choice


def _fault(choice: Any) -> str | None:
    reason = choice.get("finish_reason") or ""
    return REFUSED if _FILTERED.match(reason) else CUT_SHORT if reason == "length" else None


def _read_chat(response: Any) -> Reply:
    choice = _choice(response)
    fault = _fault(choice)
    # Gemini gives no message where its filter has stepped in.
    message = choice.get("message") or {} if fault else choice["message"]
    if refusal := message.get("refusal"):
        return Reply(_text(refusal), fault=REFUSED, **_details(response))
    return Reply(_text(message.get("content")), fault=fault, **_details(response))


def _read_completion(response: Any) -> Reply:
    whole = _text((choice := _choice(response))["text"])
    text = up_to_separator(whole)
    return Reply(
        text, fault=_fault(choice) if text == whole.lstrip() else None, **_details(response)
    )


def _text(content: Any) -> str:
    """Content may be a list of parts, of which only those of the type `text` are the answer."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type", "text") == "text")
    if not isinstance(content, str | None):
        raise NoAnswer(f"content that is no text: {content!r}")
    # JSON can hold half of a surrogate pair, which Arrow cannot.
    return (content or "").encode(errors="replace").decode()


def _details(response: Any) -> dict[str, Any]:
    usage = response.get("usage") or {}
    prompt, reply = (usage.get(name) for name in ("prompt_tokens", "completion_tokens"))
    names = (response.get(name) for name in ("model", "system_fingerprint"))
    return {
        "prompt_tokens": prompt if isinstance(prompt, int) else None,
        "reply_tokens": reply if isinstance(reply, int) else None,
        "source": " ".join(str(name) for name in names if name) or None,
    }


def _read_likelihood(start: int, end: int, response: Any) -> Reply:
    """The sum over the tokens of the echoed prompt that lie between two of its characters."""
    choice = _choice(response)
    scores = choice.get("logprobs") or {}
    offsets, values = scores.get("text_offset") or [], scores.get("token_logprobs") or []
    stops = [*offsets[1:], len(choice["text"])]
    answer = [v for v, a, b in zip(values, offsets, stops, strict=False) if b > start and a < end]
    # llama.cpp accepts `echo`, and returns only the new token. Every answer would then score alike.
    if len(choice["text"]) < end or not answer or None in answer or offsets[0] >= start:
        raise InputError(
            "the server returns no log-probabilities for the prompt, which `answer: likelihood` "
            "needs. Use `answer: text`."
        )
    return Reply(log_likelihood=sum(answer), **_details(response))
