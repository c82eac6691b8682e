"""Records whose text is a list of messages, and the tools that go with a request."""

import json
from collections.abc import Iterator
from typing import Any

from raybench._data.columns import Record
from raybench._data.literals import parsed
from raybench._errors import InputError
from raybench._tasks import as_tools, content_of, is_a_conversation, users_text, with_users_text
from raybench._tasks.roles import TOOLS, TURNS, Role


def as_messages(cell: Any) -> list[dict[str, Any]] | None:
    """BFCL puts each conversation inside one more list."""
    if isinstance(cell, str) and '"role"' in cell:
        cell = parsed(cell)
    if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list):
        cell = cell[0]
    return cell if is_a_conversation(cell) else None


def conversations(records: Iterator[Record], target: Role, where: str) -> Iterator[Record]:
    for place, record in records:
        try:
            if TOOLS.name in record:
                record[TOOLS.name] = json.dumps(as_tools(parsed(record[TOOLS.name]) or []))
            if messages := as_messages(record.get("text")):
                record |= _split(messages, record[target.name] == record["text"], target)
        except ValueError as error:
            raise InputError(f"{where}, {place}: it {error}") from None
        yield place, record


def _split(messages: list[dict[str, Any]], holds_its_gold: bool, target: Role) -> dict[str, Any]:
    """All that follows the user's last turn is an answer, which the system must not see."""
    users = [at for at, one in enumerate(messages) if one["role"] == "user"]
    if not users:
        raise ValueError("has no message whose role is `user`.")
    asked, after = messages[: users[-1] + 1], messages[users[-1] + 1 :]
    found: dict[str, Any] = {
        "text": users_text(asked),
        TURNS.name: json.dumps(with_users_text(asked, "")),
    }
    if holds_its_gold:
        if not (replies := [one for one in after if one["role"] == "assistant"]):
            raise ValueError(
                "has no final assistant message to be its gold. Give `unlabelled: true`."
            )
        calls = replies[0].get("tool_calls") if target.kind == "structure" else None
        found[target.name] = calls or content_of(replies[-1])
    return found
