"""A language model that runs here: its entry in a job, and the system that it resolves to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import model_validator

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._models import catalogue, files
from raybench._schema import Name, locate
from raybench._store.pins import Pins
from raybench._systems.base import Loaded, Needs, Request, System
from raybench._systems.checkpoints import (
    Checkpoint,
    FromCheckpoint,
    checkpoint_facts,
    with_name_and_path,
)
from raybench._systems.prompted.loaded import LoadedPrompted
from raybench._systems.prompted.prompt import Prompt, Prompted, PromptedSpec
from raybench._systems.work import TextSize, Work
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision

#: No head does these, so any model that is given one is prompted.
_PROMPT_ONLY_TASKS = ("multiple_choice", "generation")
_PROMPT_KEYS = {"prompt", "system", "shots", "max_new_tokens", "chat", "answer", "options"}
#: For a forecast: the replies that are written together, and how much of their limit they use.
_WRITTEN_AT_ONCE, _USUAL_SHARE = 16, 0.5


class LocalSpec(PromptedSpec):
    path: Name
    """A Hub id, or a folder relative to the job file, of a decoder or an encoder-decoder."""
    name: Name
    """What to call it in the results. By default, its path."""
    revision: Name | None = None
    """On the Hub: a branch, a tag or a commit. By default, `main` as the store first met it."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return task in _PROMPT_ONLY_TASKS or not _PROMPT_KEYS.isdisjoint(keys)

    def reference(self, task: Task) -> str:
        return catalogue.repository(self.path, task.name)

    def resolve(self, request: Request, pins: Pins) -> "LocalModel":
        prompt = self.resolve_prompt(request, prefers_likelihood=True)
        folder = locate(request.folder, path := self.reference(request.task))
        facts = checkpoint_facts(
            path, self.revision, folder, pins, trusted=False, also=files.CHAT_TEMPLATES
        )
        if facts and not facts.is_language_model:
            raise InputError(
                f"this {facts.model_type} checkpoint cannot write text, so it cannot be prompted. "
                "Give a decoder such as gpt2, or an encoder-decoder such as flan-t5."
            )
        precision = request.training.get("precision", "auto")
        model, has_long_rope = (
            Checkpoint.of(path, folder, facts, None),
            facts and facts.has_long_rope,
        )
        return LocalModel(model, prompt, self.chat, precision, has_long_rope or None)

    @model_validator(mode="before")
    @classmethod
    def _name_or_path(cls, given: Any) -> Any:
        return with_name_and_path(given)


@dataclass(frozen=True)
class LocalModel(Prompted, FromCheckpoint, System):
    kind = "prompted"
    spec = LocalSpec
    needs = Needs.INFERENCE
    spreads = True

    model: Checkpoint
    prompt: Prompt
    #: None uses the chat template if there is one.
    chat: bool | None
    precision: Precision
    #: Set for a model such as Phi-3, whose long prompts earlier versions batched with others.
    has_long_rope: bool | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.prompt.parameters | {"chat": self.chat, "precision": self.precision}

    def load(self, task: Task, worker: Worker) -> Loaded:
        from raybench._systems.prompted.network import LocalBackend
        from raybench._systems.prompted.template import Template

        folder, options = self.model.fetch(worker), self.prompt.options
        template = Template(folder, self.chat, json.loads(options or "{}"))
        backend = LocalBackend(folder, template, self.precision, worker)
        special = filter(None, [options, self.has_long_rope, template.date, template.thinking_tag])
        log = make_key("local", [self.model, template.is_chat, self.precision, *special])
        return LoadedPrompted(backend, log, self.prompt, task, worker.store)

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work:
        queries, prompt, answer = self.prompt.sizes(text)
        # The shots are computed once, and each example's own text once for all its answers.
        read = text.examples * prompt / (self.prompt.shots + 1)
        written = text.examples * queries * answer
        steps = 0.0
        if self.prompt.max_new_tokens:
            written *= _USUAL_SHARE
            steps = written / _WRITTEN_AT_ONCE
        # The vocabulary's matrix adds about half to a small model.
        weights = 1.5 * (self.model.matrix_weights or self.size / 4)
        return Work(2 * weights * (read + written), steps, steps * 4 * weights)
