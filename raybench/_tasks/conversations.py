"""A conversation as an example: its `text` is the user's turns, and `turns` has all the rest.

So noise, defences and the search work on the user's turns alone, as on any other text.
"""

import json
from collections.abc import Mapping
from typing import Any

#: Stands between two turns of the user. No noise changes either character.
BETWEEN_TURNS = "\n\x1e"
Message = dict[str, Any]


def is_a_conversation(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and isinstance(item.get("role"), str) for item in value)
    )


def content_of(message: Message) -> str:
    """OpenAI's content may be a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, list) and all(
        isinstance(part, dict) and "text" in part for part in content
    ):
        content = "".join(str(part["text"]) for part in content)
    if not isinstance(content, str):
        raise ValueError(f"has a {message['role']} message whose content is not text.")
    return content


def users_text(messages: list[Message]) -> str:
    turns = (content_of(turn).replace("\x1e", "") for turn in messages if turn["role"] == "user")
    return BETWEEN_TURNS.join(turns)


def with_users_text(messages: list[Message], text: str) -> list[Message]:
    turns = iter(text.split(BETWEEN_TURNS))
    return [
        turn | {"content": next(turns, "")} if turn["role"] == "user" else turn for turn in messages
    ]


def messages_of(example: Mapping[str, Any]) -> list[Message] | None:
    """None for an example that is a plain text."""
    turns = example.get("turns")
    return with_users_text(json.loads(turns), example["text"]) if turns else None


def last_turn(example: Mapping[str, Any]) -> tuple[list[Message], str]:
    """The history, and the user's last turn."""
    if not (messages := messages_of(example)):
        return [], example["text"]
    return messages[:-1], messages[-1]["content"]


def as_lines(messages: list[Message]) -> str:
    return "\n".join(f"{turn['role']}: {turn.get('content') or ''}" for turn in messages)
