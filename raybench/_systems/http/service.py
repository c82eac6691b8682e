"""Any service that takes JSON: the system, and its entry in a job."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field, JsonValue, field_validator, model_serializer, model_validator

from raybench._errors import InputError
from raybench._keys import NOT_HASHED, make_key
from raybench._schema import Name
from raybench._systems.base import About, Changeable, Loaded, Needs, Request
from raybench._systems.http import private
from raybench._systems.http.server import Limits, Post, Server, secret_in
from raybench._systems.http.service_client import SESSION, LoadedService
from raybench._systems.http.spec import RemoteSpec, check_address
from raybench._systems.replies.path import check_path
from raybench._systems.replies.reader import ReplyReader
from raybench._systems.slots import AS_JSON, check_slots
from raybench._systems.worker import Worker
from raybench._tasks import Task

_ADVICE = {401: "Check `headers`", 404: "Check `url`", 405: "It must take POST"}
_MASKS: dict[str, Callable[[Any], Any]] = {
    "url": private.masked_url,
    "headers": private.masked_headers,
    "request": private.masked_body,
}
#: A literal value that is shorter, such as that of `?v=2`, may stand anywhere in a message.
_SHORTEST_KEY = 8


@dataclass(frozen=True)
class Service(Changeable):
    kind, needs = "service", Needs.CONNECTION

    #: These three are as the job has them. A saved plan has none of their literal keys.
    url: str = field(repr=False, metadata={"saved as": private.masked_url})
    headers: dict[str, str] = field(repr=False, metadata={"saved as": private.masked_headers})
    #: As JSON, since a key would leave out its nulls.
    request: str = field(repr=False, metadata={"saved as": private.masked_json})
    reply: str
    version: str | None
    classes: tuple[str, ...]
    labels: dict[str, str]
    limits: Limits = field(metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        revision = f"version {self.version}" if self.version else "an unstated version"
        source = private.masked_url(self.url)
        return About(source, revision, {"reply": self.reply}, reads_replies=True)

    def answers_key(self, task: Task | None) -> str:
        asked = [self.url, self.headers, self.request, self.version]
        return make_key("service", [task and task.name, *asked])

    def reader(self, task: Task) -> ReplyReader:
        return ReplyReader(task, self.classes, self.labels, self.reply)

    def load(self, task: Task, worker: Worker) -> Loaded:
        template = Post(self.url, json.loads(self.request), self.headers)
        names = set(private.VARIABLE.findall(json.dumps(template))) - set(_slot_names(task))
        variables = {name: secret_in(name) for name in sorted(names)}
        literals = private.literals(self.url, self.headers, template.body)
        # The last word leaves out a scheme such as `Bearer`.
        words = (word for _, value in literals for word in value.split()[-1:])
        secrets = [*variables.values(), *(word for word in words if len(word) >= _SHORTEST_KEY)]
        server = Server("", secrets, self.limits.shared_among(worker.sharers), _ADVICE)
        return LoadedService(self.log(task), self.reader(task), template, variables, server)


class ServiceSpec(RemoteSpec):
    systems = (Service,)

    url: Name = Field(repr=False)
    """The address that each request is posted to."""
    request: Annotated[dict[str, JsonValue] | list[JsonValue], AS_JSON] = Field(repr=False)
    """The JSON to send. `{text}` stands for that input, `{history}` for earlier turns, and
    `{session}` for a fresh id."""
    reply: Name = "@"
    """A JMESPath to the answer in the service's JSON. By default, the whole reply."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Here, in `url` and in `request`, `${NAME}` stands for an environment variable."""
    name: Name
    """What to call it in the results. By default, `service`."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return "url" in keys and "request" in keys

    @property
    def literals(self) -> list[str]:
        """The variables that stand for its literal values wherever the job is stored or shown."""
        return [name for name, _ in private.literals(self.url, self.headers, self.request)]

    def reference(self, task: Task) -> str:
        return self.url

    def resolve(self, request: Request) -> Service:
        template, known = json.dumps(self.request), _slot_names(request.task)
        slots = private.VARIABLE.sub(lambda found: found[0] if found[1] in known else "", template)
        needed = request.dataset.inputs if request.dataset and "{messages}" not in slots else ()
        check_slots("request", slots, known, needed)
        return Service(
            url=self.url,
            headers=self.headers,
            request=template,
            reply=self.reply,
            version=self.version,
            classes=request.classes,
            labels=self.labels,
            limits=self.limits,
        )

    @model_serializer(mode="wrap")
    def _without_literals(self, as_usual: Any, info: Any) -> Any:
        """Only the dump that a plan's key is made from has them."""
        keys = as_usual(self)
        masks = {} if info.context == "key" else _MASKS
        return keys | {name: mask(keys[name]) for name, mask in masks.items() if name in keys}

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        address = url.partition("?")[0]
        check_address(address, example="http://127.0.0.1:8000/chat", credentials_go_in="headers")
        return url

    @field_validator("reply")
    @classmethod
    def _is_a_path(cls, reply: str) -> str:
        return check_path(reply)

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not ((name + value).isascii() and (name + value).isprintable()):
                raise InputError(f"{name!r} has a line break, or a character that is not ASCII.")
        return headers

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": "service"} | given if isinstance(given, dict) else given


def _slot_names(task: Task) -> list[str]:
    inputs = [role.name for role in task.columns.every_input]
    return [*inputs, SESSION, *(["history", "messages", "tools"] if "text" in inputs else [])]
