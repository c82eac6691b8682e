"""A language model that runs here: the system, and its entry in a job."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._schema import Name
from raybench._systems.base import About, Loaded, Needs, Request, System
from raybench._systems.llm.prompt import Prompt, PromptedSpec
from raybench._systems.pretrained.files import CHAT_TEMPLATES
from raybench._systems.pretrained.resolving import Pretrained, PretrainedSpec, find_pretrained
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision

_PROMPT_KEYS = {"prompt", "system", "shots", "max_new_tokens", "chat", "answer", "options", "reply"}


@dataclass(frozen=True)
class LocalModel(System):
    kind, needs = "prompted", Needs.INFERENCE

    model: Pretrained
    prompt: Prompt
    #: None uses the chat template if there is one.
    chat: bool | None
    precision: Precision
    #: Set for a model such as Phi-3, whose long prompts must each run alone.
    has_long_rope: bool | None = None

    @property
    def about(self) -> About:
        parameters = self.prompt.parameters(chat=self.chat, precision=self.precision)
        return self.prompt.added_to(self.model.about(parameters, spreads=True))

    def load(self, task: Task, worker: Worker) -> Loaded:
        from raybench._systems.llm.network import LocalLlm
        from raybench._systems.llm.template import ChatTemplate

        folder, options = self.model.fetch(worker), self.prompt.options
        template = ChatTemplate(folder, self.chat, json.loads(options or "{}"))
        special = filter(None, [options, self.has_long_rope, template.date, template.thinking_tag])
        log = make_key("local", [self.model, template.is_chat, self.precision, *special])
        return LocalLlm(
            self.prompt.log_name(log), self.prompt, task, worker, template, self.precision
        )


class LocalSpec(PromptedSpec, PretrainedSpec):
    systems = (LocalModel,)

    path: Name
    """A Hub id, or a folder relative to the job file, of a decoder or an encoder-decoder."""
    name: Name
    """What to call it in the results. By default, its path."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return not _PROMPT_KEYS.isdisjoint(keys)

    def resolve(self, request: Request) -> LocalModel:
        prompt = self.resolve_prompt(request, prefers_likelihood=True)
        model, facts = find_pretrained(self.path, self.revision, request, CHAT_TEMPLATES)
        if facts and not facts.is_language_model:
            raise InputError(
                f"this {facts.model_type} model cannot write text, so it cannot be prompted. "
                "Give a decoder such as gpt2, or an encoder-decoder such as flan-t5."
            )
        has_long_rope = True if facts and facts.has_long_rope else None
        precision = request.training.get("precision", "auto")
        return LocalModel(model, prompt, self.chat, precision, has_long_rope)
