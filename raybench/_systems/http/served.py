"""A language model behind an OpenAI-compatible server: the system, and its entry in a job."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from raybench._errors import InputError
from raybench._keys import NOT_HASHED, make_key
from raybench._schema import Name
from raybench._store import Purpose
from raybench._systems.base import About, Changeable, Loaded, Needs, Request
from raybench._systems.http.client import ServedLlm
from raybench._systems.http.server import Limits, Server, secret_in
from raybench._systems.http.spec import RemoteSpec, check_address
from raybench._systems.llm.prompt import Prompt, PromptedSpec
from raybench._systems.worker import Worker
from raybench._tasks import Task

#: For the bill: the characters of a default prompt and of an answer, and the number of choices.
_USUAL_TEMPLATE, _USUAL_ANSWER, _USUAL_CHOICES = 60, 25, 4
_CHARACTERS_A_TOKEN = 4.3
_KEY_FIELD = re.compile(
    r'(?i)"(?:key|token|[\w-]*(?:(?:api|access|auth).?(?:key|token)|secret|password))": "'
)


@dataclass(frozen=True)
class ServedModel(Changeable):
    kind, needs = "served", Needs.CONNECTION

    url: str
    model: str
    version: str | None
    prompt: Prompt
    chat: bool
    limits: Limits = field(metadata=NOT_HASHED)
    api_key_env: str | None = field(metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        revision = f"version {self.version}" if self.version else "an unstated version"
        source, parameters = f"{self.model} on {self.url}", self.prompt.parameters(chat=self.chat)
        return self.prompt.added_to(About(source, revision, parameters))

    def answers_key(self, task: Task | None) -> str:
        options = [self.prompt.options] if self.prompt.options else []
        key = make_key("served", [self.url, self.model, self.version, self.chat, *options])
        return self.prompt.log_name(key)

    def load(self, task: Task, worker: Worker) -> Loaded:
        keys = [secret_in(self.api_key_env)] if self.api_key_env else []
        headers = {"Authorization": f"Bearer {keys[0] if keys else 'none'}"}
        advice = {401: "Check `api_key_env`", 404: "Check `model` and `url`"}
        server = Server(self.url, keys, self.limits.shared_among(worker.sharers), advice, headers)
        return ServedLlm(
            self.log(task), self.prompt, task, worker.store, server, self.model, self.chat
        )

    def bill(self, examples: int, characters: int) -> tuple[int, float]:
        prompt = self.prompt
        template = len(prompt.template or "") or _USUAL_TEMPLATE + len(str(prompt.words)) / 3
        shot = template + characters / (examples or 1) + _USUAL_ANSWER
        tokens = (len(prompt.system or "") + (prompt.shots + 1) * shot) / _CHARACTERS_A_TOKEN
        requests = examples * (1 if prompt.max_new_tokens else len(prompt.words) or _USUAL_CHOICES)
        return requests, requests * (tokens + (prompt.max_new_tokens or 0))


class ServedSpec(PromptedSpec, RemoteSpec):
    systems = (ServedModel,)

    url: Name
    """The server's base URL, such as `http://127.0.0.1:8000/v1`."""
    model: Name
    """The name that the server knows the model by."""
    name: Name
    """What to call it in the results. By default, its `model`."""
    api_key_env: Name | None = None
    """The environment variable that holds the key. Without it, no key is sent."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return "url" in keys

    def reference(self, task: Task) -> str:
        return f"{self.model} on {self.url}"

    def resolve(self, request: Request) -> ServedModel:
        if request.pins.purpose is not Purpose.READ and _KEY_FIELD.search(json.dumps(self.options)):
            raise InputError("`options` would be stored with its key. Give that in `api_key_env`.")
        prompt = self.resolve_prompt(request, prefers_likelihood=False)
        by_likelihood = prompt.max_new_tokens is None
        if by_likelihood and self.chat:
            raise InputError("a server's chat gives no likelihood for an answer. Remove `chat`.")
        return ServedModel(
            url=self.url.rstrip("/"),
            model=self.model,
            version=self.version,
            prompt=prompt,
            chat=not by_likelihood and self.chat is not False,
            limits=self.limits,
            api_key_env=self.api_key_env,
        )

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        check_address(url, example="http://127.0.0.1:8000/v1", credentials_go_in="api_key_env")
        if "${" in url or (parts := urlsplit(url)).query or parts.fragment:
            raise InputError(
                "a base URL has no variable, `?` or `#`. Give any credentials in `api_key_env`."
            )
        if parts.path.rstrip("/").endswith("/completions"):
            raise InputError("give only the base URL, which usually ends in /v1.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, name: str | None) -> str | None:
        if name and not (name.isidentifier() and (name.isupper() or name in os.environ)):
            raise InputError("give the name of a variable, such as MY_KEY, and not the key itself.")
        return name

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": given.get("model", "served")} | given if isinstance(given, dict) else given
