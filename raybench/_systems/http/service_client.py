"""Asking a service: filling in its request, and telling its reply from a failure."""

import json
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from raybench._errors import InputError
from raybench._reading.json_values import read_json
from raybench._reading.reader import REJECTED
from raybench._store import Reply
from raybench._systems.base import Arrivals
from raybench._systems.http.server import NoAnswer, Post, Rejected, Server
from raybench._systems.quoting import shown_input
from raybench._systems.replies.loaded import JSON, GivesValues
from raybench._systems.replies.path import picked
from raybench._systems.replies.reader import ReplyReader
from raybench._systems.slots import SLOT
from raybench._tasks import Example, as_lines, last_turn

SESSION = "session"
_SLOT_OR_VARIABLE = re.compile(r"(\$?)\{(\w+)\}")
_ERROR_KEY = re.compile(r"(?i)errors?|err|error_?(?:message|msg)|exception")
#: The keys that say how a request went, and so are no answer.
_STATUS_KEY = re.compile(r"(?i)err.*|exception|message|detail|status.*|code|ok|success|.*id")
_NOT_PLAIN_TEXT = re.compile(r"(?i)\s*(?:<!doctype|<html|<\?xml|data:|event:)")


class LoadedService(GivesValues):
    noun = "service"

    def __init__(
        self,
        log: str,
        reader: ReplyReader,
        template: Post,
        variables: dict[str, str],
        server: Server,
    ) -> None:
        self.log, self.reader, self._server = log, reader, server
        self._template, self._variables = template, variables
        self._path, self._has_matched = reader.path or "@", False

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        return self._server.each(requests, self._send)

    def close(self) -> None:
        self._server.close()

    async def _send(self, example: Example) -> Reply:
        try:
            return {JSON: await self._server.post(lambda: self._post(example), self._reply)}
        except NoAnswer as failure:
            raise NoAnswer(f"{failure}, for {shown_input(example)}") from None
        except Rejected as rejection:
            return {"fault": REJECTED, "text": str(rejection)}

    def _post(self, example: Example) -> Post:
        """Even a request that is sent again gets a new session, which has seen nothing."""
        session, (url, body, headers) = {SESSION: str(uuid.uuid4())}, self._template
        return Post(
            self._in_text(url, session, lambda value: quote(value, safe="%")),
            self._filled(body, _slots(example) | session),
            {name: self._in_text(value, session) for name, value in (headers or {}).items()},
        )

    def _filled(self, template: Any, slots: Mapping[str, Any]) -> Any:
        """Inputs go in as values, so their quotes and braces stay text."""
        if isinstance(template, dict):
            return {key: self._filled(item, slots) for key, item in template.items()}
        if isinstance(template, list):
            return [self._filled(item, slots) for item in template]
        if not isinstance(template, str):
            return template
        # A slot alone keeps its type.
        if alone := SLOT.fullmatch(template):
            return slots.get(alone[1], "")
        texts = {name: _as_text(name, slots.get(name, "")) for name in SLOT.findall(template)}
        return self._in_text(template, texts)

    def _in_text(
        self, template: str, slots: Mapping[str, str], escaped: Callable[[str], str] = str
    ) -> str:
        """In one pass, so that nothing in a user's text is taken for a variable."""

        def value(found: re.Match[str]) -> str:
            dollar, name = found.groups()
            if dollar and name in self._variables:
                return escaped(self._variables[name])
            return dollar + slots[name] if name in slots else found[0]

        return _SLOT_OR_VARIABLE.sub(value, template)

    def _reply(self, body: str, media_type: str) -> str:
        """The JSON to log. Plain text becomes a JSON string."""
        response = read_json(body)
        is_a_word = media_type == "text/plain" and not isinstance(response, dict | list)
        if is_a_word or (response is None and body.strip() != "null"):
            return json.dumps(self._plain_text(body, media_type))
        answer = picked(self._path, response)
        if isinstance(response, dict) and _reports_an_error(response, answer):
            raise NoAnswer(f"200 with the error {body}")
        # A null that is really there, as for no call, shows that the path is right.
        is_there = self._has_matched or answer is not None
        if not is_there and picked(self._path, _without_nulls(response)) is None:
            raise InputError(
                f"`reply` is {self._path!r}, which matches nothing in {self._server.quotable(body)}"
            )
        self._has_matched = True
        return body

    def _plain_text(self, body: str, media_type: str) -> str:
        is_broken_json = body.lstrip().startswith(("{", "[{")) and media_type != "text/plain"
        if is_broken_json or "json" in media_type or not (body or media_type):
            raise NoAnswer(f"a reply that is not valid JSON, or is nested too deeply: {body!r}")
        if self._path == "@" and not _NOT_PLAIN_TEXT.match(body):
            self._has_matched = True
            return body
        if self._has_matched:
            raise NoAnswer(f"a reply that is not JSON: {body!r}")
        if media_type == "text/event-stream":
            advice = "Turn streaming off in `request`, or read the stream in a function (`python`)."
        else:
            advice = "Check `url`." if _NOT_PLAIN_TEXT.match(body) else "For text, remove `reply`."
        raise InputError(f"its reply is not JSON: {self._server.quotable(body)!r}. {advice}")


def _reports_an_error(response: dict[str, Any], answer: Any) -> bool:
    """An extracted record may have a field named `error`, and a classifier a label of that name."""
    errors = [
        value
        for key, value in response.items()
        if _ERROR_KEY.fullmatch(key) and value and type(value) not in (int, float)
    ]
    has_failed = response.get("status") in ("error", "fail", "failed", "failure")
    has_failed |= response.get("success") is False or response.get("ok") is False
    has_only_a_status = bool(response) and all(map(_STATUS_KEY.fullmatch, response))
    if answer is response:
        return has_only_a_status and bool(errors or has_failed)
    if answer is None:
        return bool(errors or has_failed) or response.keys() == {"detail"}
    return any(error is not answer for error in errors) or (has_failed and not answer)


def _without_nulls(response: Any) -> Any:
    return json.loads(json.dumps(response).replace(": null", ": []")) or []


def _slots(example: Example) -> dict[str, Any]:
    if "text" not in example:
        return example
    history, text = last_turn(example)
    messages = [*history, {"role": "user", "content": text}]
    tools = json.loads(example.get("tools", "[]"))
    return example | {"text": text, "history": history, "messages": messages, "tools": tools}


def _as_text(name: str, value: Any) -> str:
    if name in ("history", "messages"):
        return as_lines(value or [])
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
