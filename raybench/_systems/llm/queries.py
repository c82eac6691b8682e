"""What a language model is asked, and what it replies."""

import json
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from raybench._keys import NOT_HASHED
from raybench._tasks import as_lines

#: Outside a chat, this ends each example, and so also ends a reply.
SEPARATOR = "\n\n"
#: The names under which servers take a limit on the tokens of a reply.
LIMITS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Conversation:
    system: str | None
    #: Each worked example's prompt and answer.
    shots: tuple[tuple[str, str], ...]
    prompt: str
    #: The part of the prompt that may be shortened if it is too long, such as a document.
    cuttable: tuple[int, int] | None = field(default=None, metadata=NOT_HASHED)
    #: Both as JSON: the turns before the prompt, and the tools on offer.
    history: str | None = None
    tools: str | None = None

    def as_messages(self) -> list[dict[str, Any]]:
        turns = [("system", self.system)] if self.system else []
        for prompt, answer in self.shots:
            turns += [("user", prompt), ("assistant", answer)]
        *own, last = (
            {"role": role, "content": text} for role, text in [*turns, ("user", self.prompt)]
        )
        history = json.loads(self.history or "[]")
        # A chat takes one system message, at its start.
        if history and history[0]["role"] == "system":
            own, history = ([] if self.system else history[:1]) + own, history[1:]
        return [*own, *history, last]

    def as_text(self) -> str:
        shots = (prompt.rstrip(" ") + continuing(prompt, answer) for prompt, answer in self.shots)
        history = as_lines(json.loads(self.history or "[]"))
        return SEPARATOR.join(
            filter(None, [self.system, self.tools, *shots, history, self.prompt.rstrip(" ")])
        )


def continuing(text: str, answer: str) -> str:
    """An answer as it follows a text, once the spaces at the end of that text are removed."""
    return answer if text.endswith("\n") else f" {answer}"


def up_to_separator(reply: str) -> str:
    return reply.lstrip().partition(SEPARATOR)[0]


@dataclass(frozen=True)
class Query:
    """Asks either for the likelihood of one answer, or for a text."""

    conversation: Conversation
    candidate: str | None = None
    max_new_tokens: int | None = None
    #: Set where the likelihood is that of the candidate and then the end of the answer.
    ends: bool | None = None
    #: Set where the model may think at length, beyond `max_new_tokens`.
    has_room: bool = field(default=False, metadata=NOT_HASHED)

    @property
    def continuation(self) -> str:
        """The candidate as it follows the prompt outside a chat, where a new line ends it."""
        answer = continuing(self.conversation.as_text(), str(self.candidate))
        return f"{answer}\n" if self.ends else answer


@dataclass(frozen=True)
class Completion:
    text: str = ""
    log_likelihood: float | None = None
    #: As the model counted them. A server may not say.
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    #: Why there is no whole answer, such as a refusal. For a rejection, `text` has the cause.
    fault: str | None = None
    #: Whether the prompt's cuttable part was shortened.
    truncated: bool = False
    #: The model and the build that a server says it answered with.
    source: str | None = None
    #: Whether the model thought first, in its text or apart from it.
    has_thought: bool = False


#: By the index of their query, a few at a time.
Completions = Generator[dict[int, Completion], None, None]
