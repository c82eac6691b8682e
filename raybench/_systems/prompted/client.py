"""Asking an OpenAI-compatible server, through the official client."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TYPE_CHECKING, Any

import openai

from raybench._errors import AnswerError, InputError
from raybench._store.records import Hardware
from raybench._systems.prompted.exchange import (
    Conversation,
    Keep,
    Query,
    Reply,
    continuing,
    up_to_separator,
)
from raybench._systems.prompted.pacing import Pacer, retry_after
from raybench._tasks.replies import CUT_SHORT, REFUSED

if TYPE_CHECKING:
    from raybench._systems.prompted.served import Limits

#: The seconds to back off after each failure of one request, unless the server says how long.
BACKOFF = (0.5, 1, 2, 4, 8, 16, 32)
#: When this many requests in a row have failed for good, the server is taken to be down.
_MOST_FAILURES = 8
_FAULTS = {"length": CUT_SHORT, "content_filter": REFUSED}
_ADVICE = {401: "Check `api_key_env`", 403: "Check `api_key_env`", 404: "Check `model` and `url`"}
#: What reading a response raises if it is not JSON, or is JSON of the wrong shape.
_GARBLED = (ValueError, AttributeError, IndexError, TypeError)


class _Failed(Exception):
    """One request got no usable reply. Others may."""


class ServerBackend:
    def __init__(self, url: str, model: str, key: str | None, chat: bool, limits: "Limits") -> None:
        # Without some key, the client would send OPENAI_API_KEY to whatever server this is.
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", timeout=limits.timeout, max_retries=0
        )
        self._model, self._key, self._chat, self._threads = model, key, chat, limits.concurrency
        self._pacer, self._has_replied = Pacer(limits.requests_per_minute), False
        self._limit_name = "max_tokens"

    def ask(self, queries: Sequence[Query], keep: Keep) -> Iterator[int]:
        def one(query: Query) -> None:
            keep({query: self._with_retries(query)})

        if not self._has_replied:
            # The first goes alone, so that a wrong key or name costs a single request.
            try:
                one(queries[0])
            except _Failed as failure:
                raise AnswerError(f"the first request failed: {failure}") from None
            queries, self._has_replied = queries[1:], True
            yield 1

        failures, in_a_row = [], 0
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                for future in as_completed([pool.submit(one, query) for query in queries]):
                    try:
                        future.result()
                        in_a_row = 0
                    except _Failed as failure:
                        failures.append(failure)
                        if (in_a_row := in_a_row + 1) == _MOST_FAILURES:
                            break
                    yield 1
            finally:
                # Requests under way still finish, and are stored.
                self._pacer.stopped.set()
        self._pacer.stopped.clear()
        if failures:
            raise AnswerError(
                f"not every request got a reply ({len(failures)} failed), so this score is "
                "missing. The other replies are stored: run again for the rest. "
                f"The first failure: {failures[0]}"
            )

    def shown(self, conversation: Conversation) -> str:
        if not self._chat:
            return conversation.as_text()
        return "\n\n".join("{role}: {content}".format(**one) for one in conversation.as_messages())

    def hardware(self) -> Hardware:
        versions = {"openai": openai.__version__}
        return Hardware(
            device=None, precision=None, on_gpu=False, workers=1, threads=None, versions=versions
        )

    def close(self) -> None:
        self._client.close()

    def _with_retries(self, query: Query) -> Reply:
        cause = "it was not sent"
        # An address that has never answered is more likely wrong than busy.
        backoffs = BACKOFF if self._has_replied else BACKOFF[:5]
        for backoff in (*backoffs, 0):
            if not self._pacer.wait_for_a_turn():
                break
            wait = backoff * random.uniform(1, 1.25)
            try:
                return self._request(query)
            except InputError:
                raise
            except openai.APIStatusError as error:
                cause = self._without_key(f"{error.status_code} {error.body or error.message}")
                if reply := self._judge(error, cause, query):
                    return reply
                if (asked := retry_after(error.response.headers)) or error.status_code == 429:
                    self._pacer.pause(asked or wait)
                    continue
            except (openai.APIError, *_GARBLED) as error:
                cause = self._without_key(f"{type(error).__name__}: {error}")
            self._pacer.stopped.wait(wait)
        raise _Failed(f"{cause}, for {query.conversation.prompt[:200]!r}")

    def _judge(self, error: Any, cause: str, query: Query) -> Reply | None:
        """Raise if trying again cannot help. A filter's rejection is the server's reply."""
        status = error.status_code
        if status in (408, 409, 429) or status >= 500:
            return None
        if error.code in ("content_filter", "content_policy_violation") and query.max_new_tokens:
            return Reply(fault=REFUSED)
        if "max_completion_tokens" in cause and self._limit_name == "max_tokens":
            # OpenAI's newer models take only this name, which many other servers do not know.
            self._limit_name = "max_completion_tokens"
            return None
        if status in _ADVICE:
            raise InputError(f"the server answered {cause}. {_ADVICE[status]}.") from None
        raise _Failed(f"{cause}, for {query.conversation.prompt[:200]!r}") from None

    def _request(self, query: Query) -> Reply:
        common: dict[str, Any] = {"model": self._model, "temperature": 0}
        if query.candidate is not None:
            prompt = query.conversation.as_text()
            whole = prompt + continuing(prompt, query.candidate)
            response = self._client.completions.create(
                **common, prompt=whole, max_tokens=1, echo=True, logprobs=1
            )
            return _read_likelihood(response, len(prompt), len(whole))
        if not self._chat:
            prompt = query.conversation.as_text()
            response = self._client.completions.create(
                **common, prompt=prompt, max_tokens=query.max_new_tokens
            )
            whole = response.choices[0].text
            text = up_to_separator(whole)
            return self._read(response, text, is_whole=text != whole.lstrip())
        common |= {
            "messages": query.conversation.as_messages(),
            self._limit_name: query.max_new_tokens,
        }
        message = (chat := self._client.chat.completions.create(**common)).choices[0].message
        if message.refusal:
            return Reply(self._without_key(message.refusal), fault=REFUSED, **_usage(chat))
        return self._read(chat, message.content or "")

    def _read(self, response: Any, text: str, *, is_whole: bool = False) -> Reply:
        fault = None if is_whole else _FAULTS.get(response.choices[0].finish_reason)
        return Reply(text, fault=fault, **_usage(response))

    def _without_key(self, text: str) -> str:
        """Some servers repeat a wrong key in their answer."""
        text = text.replace(self._key, "[the key]") if self._key else text
        return " ".join(text.split())[:300]


def _usage(response: Any) -> dict[str, Any]:
    usage = response.usage
    return {
        "prompt_tokens": usage and usage.prompt_tokens,
        "reply_tokens": usage and usage.completion_tokens,
    }


def _read_likelihood(response: Any, start: int, end: int) -> Reply:
    """The sum over the tokens of the echoed prompt that lie between two of its characters."""
    choice = response.choices[0]
    offsets = getattr(choice.logprobs, "text_offset", None) or []
    values = getattr(choice.logprobs, "token_logprobs", None) or []
    stops = [*offsets[1:], len(choice.text)]
    answer = [v for v, a, b in zip(values, offsets, stops, strict=False) if b > start and a < end]
    # llama.cpp accepts `echo`, and returns only the new token. Every answer would then score alike.
    if len(choice.text) < end or not answer or None in answer or offsets[0] >= start:
        raise InputError(
            "the server returns no log-probabilities for the prompt, which `answer: likelihood` "
            "needs. Use `answer: text`."
        )
    return Reply(log_likelihood=sum(answer), **_usage(response))
