"""Messages as providers and dialogue sets write them, and the one form that systems get."""

from typing import Any

from raybench._tasks.conversations import Message, content_of, is_a_conversation, with_users_text

#: The keys of who spoke and of what they said, from OpenAI, Gemini, ShareGPT and dialogue sets.
_SPEAKERS = ("role", "speaker", "from", "sender", "author")
_CONTENTS = ("content", "text", "parts", "value", "utterance", "message")
_ROLES = {
    **dict.fromkeys(("user", "human", "customer", "client"), "user"),
    **dict.fromkeys(("gpt", "ai", "model", "bot", "agent"), "assistant"),
}
_KNOWN = ("user", "assistant", "system", "developer", "tool", "function")


def role_of(turn: Any) -> str | None:
    if not isinstance(turn, dict) or not (key := _key(turn, _SPEAKERS)):
        return None
    speaker = str(turn[key]).strip().lower()
    # In dialogue sets, SYSTEM is the bot and not its instructions.
    return "assistant" if (key, speaker) == ("speaker", "system") else _ROLES.get(speaker, speaker)


def are_turns(items: list[Any]) -> bool:
    """Without `role`, only a speaker who is the user shows that they are."""
    roles = list(map(role_of, items))
    return is_a_conversation(items) or (all(roles) and "user" in roles)


def ends_in_a_reply(turns: list[Message]) -> bool:
    return [role for role in map(role_of, turns) if role in ("user", "assistant")][-1:] == [
        "assistant"
    ]


def as_messages(turns: list[Message]) -> list[Message]:
    """In OpenAI's form. Raises ValueError for a message that has no text."""
    if any(role_of(turn) == "user" and turn.keys().isdisjoint(_CONTENTS) for turn in turns):
        raise ValueError(f"has a user's message with none of the keys {', '.join(_CONTENTS)}.")
    return turns if all(map(_is_standard, turns)) else list(map(_standard, turns))


def retyped(turns: list[Message], text: str) -> list[Message]:
    """The turns in the form that they have, with `text` as the user's words."""
    changed = list(turns)
    for at, message in enumerate(with_users_text(as_messages(turns), text)):
        if message["role"] == "user":
            key, said = _key(turns[at], _CONTENTS) or "content", message["content"]
            changed[at] = turns[at] | {key: [{"text": said}] if key == "parts" else said}
    return changed


def _key(turn: Message, keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if turn.get(key) is not None), None)


def _is_standard(turn: Message) -> bool:
    role = str(turn.get("role"))
    is_well_named = role.islower() and (role == "user") == (role_of(turn) == "user")
    return is_well_named and _key(turn, _CONTENTS) in ("content", None)


def _standard(turn: Message) -> Message:
    """A dialogue set's further keys hold its labels, which the system must not see."""
    if (role := role_of(turn)) not in _KNOWN:
        raise ValueError(
            f"has a turn of {role!r:.60}. Call each speaker user, assistant or system."
        )
    calls = {key: turn[key] for key in ("tool_calls", "tool_call_id") if turn.get(key)}
    content = turn.get(_key(turn, _CONTENTS) or "")
    if isinstance(content, list):
        content = [{"text": part} if isinstance(part, str) else part for part in content]
    message = {"role": role, "content": content}
    return message | {"content": content_of(message)} | calls
