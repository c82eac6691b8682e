"""Sending JSON to a server: several requests at once, paced, retried and each within a deadline."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import httpx2
import tenacity
from anyio.from_thread import start_blocking_portal

from raybench._errors import AnswerError, InputError
from raybench._secrets import hide, is_unmistakable, redact
from raybench._systems.http.pacing import Pacer, retry_after

Sent = TypeVar("Sent")
Received = TypeVar("Received")

#: The seconds to wait after a request's first failure. They double with each further one.
BACKOFF = 0.5
#: A server that asks for a longer pause than this has usually run out of its quota for the day.
_LONGEST_PAUSE = 120
#: When this many requests in a row have failed for good, the server is taken to be down.
_MOST_FAILURES = 8
_LARGEST_RESPONSE = 2**26
#: What reading a response raises if it is not JSON, or is JSON of the wrong shape.
_GARBLED = (ValueError, LookupError, AttributeError, TypeError, RecursionError)


class NoAnswer(Exception):
    """The server failed to answer one request. It may yet."""


class _Busy(NoAnswer):
    """The server has too many requests, and does not say for how long."""


class _Unreachable(NoAnswer):
    """No connection could be made, as when nothing listens at the address."""


class Rejected(Exception):
    """The server will not take one request, with a status such as 400 or 403."""


class Post(NamedTuple):
    path: str
    body: Any
    headers: Mapping[str, str] | None = None


#: Takes the text of a response and its media type. It raises NoAnswer to have the request resent.
Read = Callable[[str, str], Received]


@dataclass(frozen=True)
class Limits:
    concurrency: int
    requests_per_minute: float | None
    timeout: float

    def shared_among(self, trials: int) -> "Limits":
        rate = self.requests_per_minute and self.requests_per_minute / trials
        return Limits(max(self.concurrency // trials, 1), rate, self.timeout)


class Server:
    """Requests run in an event loop on a thread of its own, where they can be cancelled at once."""

    def __init__(
        self,
        url: str,
        secrets: Sequence[str],
        limits: Limits,
        advice: Mapping[int, str],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """`advice` is for each status that shows a wrong setting, and so stops the run."""
        self._secrets, self._advice = secrets, advice
        self._limits, self._pacer = limits, Pacer(limits.requests_per_minute)
        self._has_replied, self._cleanup = False, ExitStack()
        self._loop = self._cleanup.enter_context(start_blocking_portal())
        self._client = httpx2.AsyncClient(
            base_url=url,
            headers=headers,
            timeout=None,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )
        self._cleanup.callback(self._loop.call, self._client.aclose)

    def each(
        self, requests: Sequence[Sent], send: Callable[[Sent], Awaitable[Received]]
    ) -> Generator[dict[int, Received], None, None]:
        """Answers by the index of their request, as they arrive.

        A request starts only when the caller has taken the answers so far. So no more than
        `concurrency` are ever unsaved, and nothing is sent once the caller stops.
        """
        waiting, failures, in_a_row = enumerate(requests), [], 0
        running: dict[Future[Received], int] = {}
        try:
            while in_a_row < _MOST_FAILURES:
                # The first goes alone, so that a wrong key or name costs a single request.
                room = (self._limits.concurrency if self._has_replied else 1) - len(running)
                for at, request in islice(waiting, room):
                    running[self._loop.start_task_soon(send, request)] = at
                if not running:
                    break
                done, _ = wait(running, None, FIRST_COMPLETED)
                ended = {running.pop(future): future for future in done}
                answers = {at: sent.result() for at, sent in ended.items() if not sent.exception()}
                if answers:
                    in_a_row = 0
                    yield answers
                for error in filter(None, map(Future.exception, done)):
                    if not isinstance(error, NoAnswer):
                        raise error
                    if not self._has_replied:
                        raise AnswerError(f"the first request failed: {error}")
                    failures.append(error)
                    in_a_row += 1
        finally:
            for future in running:
                future.cancel()
        if failures:
            raise AnswerError(
                f"not every request got a reply ({len(failures)} failed), so this score is "
                "missing. The other replies are stored: run again for the rest. "
                f"The first failure: {failures[0]}"
            )

    async def post(self, request: Callable[[], Post], read: Read[Received]) -> Received:
        """`request` is called for each attempt."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(NoAnswer),
            stop=self._has_tried_enough,
            wait=tenacity.wait_exponential(BACKOFF) + tenacity.wait_random(0, BACKOFF / 2),
            before_sleep=self._pause_all_if_busy,
            reraise=True,
        )
        answer: Received = await retrying(self._post_once, request, read)
        self._has_replied = True
        return answer

    def get(self, path: str) -> Any:
        """The JSON at a path that a server need not have, or None."""
        with suppress(httpx2.HTTPError, TimeoutError, NoAnswer, *_GARBLED):
            seconds = min(self._limits.timeout, 10)
            response, text = self._loop.call(self._fetch, "GET", Post(path, None), seconds)
            return json.loads(text) if response.is_success else None
        return None

    def close(self) -> None:
        self._cleanup.close()

    async def _post_once(self, request: Callable[[], Post], read: Read[Received]) -> Received:
        await self._pacer.wait_for_a_turn()
        text = ""
        try:
            response, text = await self._fetch("POST", request(), self._limits.timeout)
            if not response.is_success:
                self._judge(response, text)
            return read(text, response.headers.get("content-type", "").partition(";")[0].lower())
        except (InputError, _Busy):
            raise
        except TimeoutError:
            raise NoAnswer(f"no whole reply in {self._limits.timeout:g} seconds") from None
        except NoAnswer as failure:
            raise NoAnswer(self.quotable(str(failure))) from None
        except httpx2.ConnectError as error:
            raise _Unreachable(self.quotable(f"no connection could be made: {error}")) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, *_GARBLED) as error:
            garbled = f"a reply of an unknown form: {text!r}"
            cause = garbled if text else f"{type(error).__name__}: {error}"
            raise NoAnswer(self.quotable(cause)) from None

    def _has_tried_enough(self, state: tenacity.RetryCallState) -> bool:
        """An address that has never answered is more likely wrong than busy or restarting."""
        if self._has_replied:
            return state.attempt_number >= 8
        is_unreachable = state.outcome and isinstance(state.outcome.exception(), _Unreachable)
        return state.attempt_number >= (3 if is_unreachable else 6)

    def _pause_all_if_busy(self, state: tenacity.RetryCallState) -> None:
        if state.outcome and isinstance(state.outcome.exception(), _Busy):
            self._pacer.pause(state.upcoming_sleep)

    async def _fetch(
        self, method: str, request: Post, seconds: float
    ) -> tuple[httpx2.Response, str]:
        """The deadline covers the whole response, which httpx's own time limits do not."""
        content = bytearray()
        async with (
            asyncio.timeout(seconds),
            self._client.stream(
                method, request.path, json=request.body, headers=request.headers
            ) as response,
        ):
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _LARGEST_RESPONSE:
                    raise NoAnswer(f"a response of more than {_LARGEST_RESPONSE:,} bytes")
        text = content.decode(errors="replace")
        # Some servers repeat the key. A short one, such as `EMPTY`, may also be part of an answer.
        for secret in filter(is_unmistakable, self._secrets):
            text = hide(text, secret)
        return response, text

    def _judge(self, response: httpx2.Response, text: str) -> None:
        """Raise whatever a response that is no success calls for."""
        status, asked = response.status_code, retry_after(response.headers)
        cause = self.quotable(f"{status} {text}")
        if 300 <= status < 400:
            target = self.quotable(response.headers.get("location", "").partition("?")[0])
            raise InputError(
                f"the server answered {status}, a redirect to {target!r}. It is not followed, as "
                "your texts and keys would go there too. If you trust it, give it as `url`."
            )
        if status in self._advice:
            raise InputError(f"the server answered {cause}. {self._advice[status]}.")
        if status not in (408, 409, 429) and status < 500:
            raise Rejected(cause)
        if asked and asked > _LONGEST_PAUSE:
            raise AnswerError(
                f"the server answered {cause}, and asks for a pause of {asked:,.0f} seconds. "
                "The replies so far are stored: run again after that."
            )
        self._pacer.pause(asked or 0)
        raise _Busy(cause) if status == 429 and not asked else NoAnswer(cause)

    def quotable(self, text: str) -> str:
        return " ".join(redact(text, *self._secrets).split())[:300]


def secret_in(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"the variable {variable} is not set where the trial runs.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"the variable {variable} holds characters that no key has.")
    return value
