"""A local model's tokenizer and chat template: from a conversation to its prompt."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2

from raybench._errors import InputError
from raybench._reading.thinking import opened_thinking
from raybench._systems.llm.queries import SEPARATOR, Conversation
from raybench._systems.pretrained.loading import load_tokenizer

#: Some chat templates insert the date. A job must give the same prompts on every day.
_TODAY = datetime(2025, 1, 1)
_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_OFFER = (
    "Tools: {}\n\nRequest: {}\n\n"
    'Reply with only the JSON of one call: {{"name": ..., "arguments": {{...}}}}'
)


class ChatTemplate:
    def __init__(self, folder: Path, chat: bool | None, options: Mapping[str, Any]) -> None:
        self.folder, self.tokenizer = folder, load_tokenizer(folder)
        source, self._options = self.tokenizer.chat_template, options
        if chat and not source:
            raise InputError("`chat` is true, but the model has no chat template. Remove `chat`.")
        self.is_chat = bool(source) if chat is None else chat
        if options and not self.is_chat:
            raise InputError("a local model's `options` go to its chat template, and none is used.")
        source = self.tokenizer.get_chat_template() if self.is_chat else ""
        self._source = _NOW.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), source)
        #: The date that its prompts state, if they state one.
        self.date = _TODAY.isoformat() if self._source != source else None
        #: The tag with which it opens the model's thinking, if it does.
        self.thinking_tag = opened_thinking(self.prompt(Conversation(None, (), "Hello")))

    def prompt(self, conversation: Conversation) -> str:
        if not self.is_chat:
            return conversation.as_text()
        messages = conversation.as_messages()
        tools = json.loads(conversation.tools) if conversation.tools else None
        if tools and "tools" not in self._source:
            # Its template would drop them without a word, so it is told of them in the prompt.
            asked = messages.pop()
            messages.append(
                asked | {"content": _OFFER.format(conversation.tools, asked["content"])}
            )
        if messages[0]["role"] == "system" and not self._takes_a_system_message:
            system, first, *rest = messages
            joined = system["content"] + SEPARATOR + first["content"]
            messages = [first | {"content": joined}, *rest]
        try:
            return self._render(messages, tools=tools)
        except jinja2.TemplateError as error:
            raise InputError(f"the model's chat template refuses the prompt: {error}") from None

    def encode(self, text: str) -> list[int]:
        # A chat template writes the special tokens itself.
        encoded = self.tokenizer(text, add_special_tokens=not self.is_chat, verbose=False)
        return list(encoded["input_ids"]) or [self.tokenizer.eos_token_id]

    def calls(self, prompt: list[int], reply: list[int], tools: str) -> str | None:
        """A reply's calls as JSON, where the tokenizer knows how its model writes them."""
        if not (self.is_chat and reply and self.tokenizer.response_template):
            return None
        try:
            message = self.tokenizer.parse_response(reply, prefix=prompt, tools=json.loads(tools))
        except ValueError:
            return None
        return json.dumps({"tool_calls": calls}) if (calls := message.get("tool_calls")) else None

    @cached_property
    def end_of_turn(self) -> int:
        """The first token that follows the model's answer in a chat."""
        turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Yes"}]
        after = self._render(turns, asks=False).rpartition("Yes")[2].lstrip(" ")
        return self.encode(after)[0]

    @cached_property
    def _takes_a_system_message(self) -> bool:
        try:
            self._render(Conversation("Be brief.", (), "Hello").as_messages())
        except jinja2.TemplateError:
            return False
        return True

    def _render(
        self, messages: list[dict[str, str]], *, asks: bool = True, tools: Any = None
    ) -> str:
        settings = {"chat_template": self._source, **self._options}
        settings |= {"tokenize": False, "add_generation_prompt": asks}
        if tools:
            settings["tools"] = tools
        return str(self.tokenizer.apply_chat_template(messages, **settings))
