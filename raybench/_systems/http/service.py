"""Any service that takes JSON and answers with JSON: the system, and its entry in a job."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import Field, JsonValue, field_validator, model_validator

from raybench._errors import InputError
from raybench._keys import NOT_HASHED, make_key
from raybench._reading.reader import REJECTED
from raybench._schema import Name
from raybench._store import Reply
from raybench._systems.base import About, Arrivals, Changeable, Loaded, Needs, Request
from raybench._systems.function.checked import CheckedAnswers
from raybench._systems.http.server import Limits, NoAnswer, Rejected, Server, secret_in
from raybench._systems.http.spec import RemoteSpec, check_address
from raybench._systems.reply_path import check_path, picked
from raybench._systems.slots import SLOT, checked_slots
from raybench._systems.worker import Worker
from raybench._tasks import NO_CHOICE, Example, Task, as_lines, last_turn

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_HEADER = re.compile(r"(?i)authorization|cookie|key|token|secret|password")
_ADVICE = {401: "Check `headers`", 404: "Check `url`", 405: "It must take POST"} | dict.fromkeys(
    (301, 302, 307, 308), "Give the address that it redirects to as `url`"
)
_NO_ANSWERS = {"labels": [], "judgements": [], "choice": NO_CHOICE, "number": 0.0}


@dataclass(frozen=True)
class Service(Changeable):
    kind, needs = "service", Needs.CONNECTION

    url: str
    #: As JSON, since a key would leave out its nulls.
    request: str
    reply: str
    #: As the job has them, with the names of variables and never their values.
    headers: dict[str, str]
    version: str | None
    classes: tuple[str, ...]
    labels: dict[str, str]
    limits: Limits = field(metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        revision = f"version {self.version}" if self.version else "an unstated version"
        return About(self.url, revision, {"reply": self.reply})

    def answers_key(self, task: Task | None) -> str:
        return make_key("service", [task and task.name, replace(self, edition=None)])

    def load(self, task: Task, worker: Worker) -> Loaded:
        secrets = {
            name: secret_in(name)
            for one in self.headers.values()
            for name in _VARIABLE.findall(one)
        }
        headers = {
            name: _VARIABLE.sub(lambda found: secrets[found[1]], one)
            for name, one in self.headers.items()
        }
        limits = self.limits.shared_among(worker.sharers)
        return LoadedService(self, task, Server("", headers, [*secrets.values()], limits, _ADVICE))


class LoadedService(CheckedAnswers):
    noun = "service"

    def __init__(self, service: Service, task: Task, server: Server) -> None:
        super().__init__(service.log(task), task, service.classes, service.labels)
        self._service, self._server, self._template = service, server, json.loads(service.request)
        self._has_matched = False

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        return self._server.each(requests, self._send)

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        if replies[0].get("fault") != REJECTED:
            return super().read(example, replies) | {"reply": ""}
        return self._no_answer(example) | {"fault": REJECTED, "reply": replies[0]["text"]}

    def close(self) -> None:
        self._server.close()

    async def _send(self, example: Example) -> Reply:
        body = _filled(self._template, _slots(example))
        try:
            response = await self._server.post(self._service.url, body, lambda whole: whole)
        except NoAnswer as failure:
            raise NoAnswer(f"{failure}, for {json.dumps(body)[:200]}") from None
        except Rejected as rejection:
            return {"fault": REJECTED, "text": str(rejection)}
        value = picked(self._service.reply, response)
        if value is None and not (self._has_matched or self._has_its_keys(response)):
            raise InputError(
                f"`reply` is {self._service.reply!r}, which matches nothing in "
                f"{self._server.quotable(json.dumps(response, ensure_ascii=False))}"
            )
        self._has_matched = True
        if value is None:
            return self._no_answer(example)
        return self._checked(
            _as_probability(value) if self._task.name == "classification" else value, example
        )

    def _no_answer(self, example: Example) -> Reply:
        nothing = ["O"] * len(example["tokens"]) if "tokens" in example else ""
        return {
            "prediction": _NO_ANSWERS.get(self._task.columns.target.kind, nothing),
            "confidence": None,
        }

    def _has_its_keys(self, response: Any) -> bool:
        """Whether the path leads to a null that is really there, as for no call."""
        return (
            picked(self._service.reply, json.loads(json.dumps(response).replace(": null", ": []")))
            is not None
        )


class ServiceSpec(RemoteSpec):
    systems = (Service,)

    url: Name
    """The address that each request is posted to."""
    request: dict[str, JsonValue] | list[JsonValue]
    """The JSON to send. `{text}` stands for that input, and `{history}` for earlier turns."""
    reply: Name = "@"
    """A JMESPath to the answer in the service's JSON. By default, the whole of it."""
    headers: dict[str, str] = Field(default={})
    """`${NAME}` stands for an environment variable, which is read where the trial runs."""
    name: Name
    """What to call it in the results. By default, `service`."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return "url" in keys and "request" in keys

    def reference(self, task: Task) -> str:
        return self.url

    def resolve(self, request: Request) -> Service:
        template, shape = json.dumps(self.request), request.task.columns
        known = [role.name for role in shape.every_input]
        known += ["history", "messages", "tools"] if "text" in known else []
        used = checked_slots("request", template, known)
        needed = request.dataset.inputs if request.dataset else ()
        if unused := [name for name in needed if name not in used and "messages" not in used]:
            raise InputError(
                f'`request` lacks "{{{unused[0]}}}", so the service would never see that text. '
                "In YAML, it needs its quotes."
            )
        return Service(
            self.url,
            template,
            self.reply,
            self.headers,
            self.version,
            request.classes,
            self.labels,
            self.limits,
        )

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        check_address(url, example="http://127.0.0.1:8000/chat", credentials_go_in="headers")
        return url

    @field_validator("reply")
    @classmethod
    def _is_a_path(cls, reply: str) -> str:
        return check_path(reply)

    @model_validator(mode="after")
    def _holds_no_secret(self) -> "ServiceSpec":
        for name, value in self.headers.items():
            if _SECRET_HEADER.search(name) and not _VARIABLE.search(value):
                raise InputError(
                    f"the header {name} would be stored. Name a variable, as in ${{BOT_KEY}}."
                )
        return self

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": "service"} | given if isinstance(given, dict) else given


def _slots(example: Example) -> dict[str, Any]:
    if "text" not in example:
        return example
    history, text = last_turn(example)
    messages, tools = (
        [*history, {"role": "user", "content": text}],
        json.loads(example.get("tools", "[]")),
    )
    return example | {"text": text, "history": history, "messages": messages, "tools": tools}


def _filled(template: Any, slots: Mapping[str, Any]) -> Any:
    """Inputs go in as values, so their quotes and braces stay text. A slot alone keeps its type."""
    if isinstance(template, dict):
        return {key: _filled(one, slots) for key, one in template.items()}
    if isinstance(template, list):
        return [_filled(one, slots) for one in template]
    if not isinstance(template, str):
        return template
    if alone := SLOT.fullmatch(template):
        return slots.get(alone[1], "")
    return SLOT.sub(lambda slot: _as_text(slot[1], slots.get(slot[1], "")), template)


def _as_text(name: str, value: Any) -> str:
    if name in ("history", "messages"):
        return as_lines(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_probability(value: Any) -> Any:
    """Rasa and others answer with `{"name": "refund", "confidence": 0.9}`, or a list of those."""
    items = value if isinstance(value, list) else [value]
    for name, score in ("name", "confidence"), ("label", "score"):
        if items and all(
            isinstance(one, dict) and isinstance(one.get(name), str) and score in one
            for one in items
        ):
            return {one[name]: one[score] for one in items}
    return value
