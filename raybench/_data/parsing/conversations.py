"""Records whose text is a list of messages, and the tools that go with a request."""

import json
import re
from collections.abc import Iterator
from typing import Any

from raybench._data.columns import Picked, Record
from raybench._data.files import Origin
from raybench._data.parsing.literals import parsed
from raybench._reading.calls import calls_in
from raybench._tasks import as_tools, content_of, users_text, with_users_text
from raybench._tasks.messages import are_turns, as_messages
from raybench._tasks.roles import TOOLS, TURNS, Columns

CONVERSATION_COLUMNS = ("messages", "conversations", "conversation", "turns")
_OBJECTS = re.compile(r"""\s*\[[\[\s]*\{\s*(?P<role>["']role["'])?""")


def turns_in(cell: Any) -> list[dict[str, Any]] | None:
    """A conversation's turns as they are written. BFCL puts them inside one more list."""
    if isinstance(cell, Picked) and are_turns(cell.objects):
        return [turn | {"content": text} for turn, text in zip(cell.objects, cell, strict=True)]
    if isinstance(cell, str) and _OBJECTS.match(cell):
        cell = parsed(cell)
    if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list):
        cell = cell[0]
    return cell if isinstance(cell, list) and are_turns(cell) else None


def conversations(records: Iterator[Record], shape: Columns, origin: Origin) -> Iterator[Record]:
    for place, record in records:
        try:
            if TOOLS.name in record:
                record[TOOLS.name] = json.dumps(as_tools(parsed(record[TOOLS.name]) or []))
            if turns := turns_in(cell := record.get("text")):
                record |= _split(as_messages(turns), record[shape.target.name] == cell, shape)
            elif isinstance(cell, str) and (start := _OBJECTS.match(cell)) and start["role"]:
                raise ValueError("has a list of messages that is cut short or not valid.")
        except ValueError as error:
            raise origin.error(f"it {error}", place) from None
        yield place, record


def _split(messages: list[dict[str, Any]], holds_its_gold: bool, shape: Columns) -> dict[str, Any]:
    """All that follows the user's last turn is an answer, which the system must not see."""
    users = [at for at, message in enumerate(messages) if message["role"] == "user"]
    if not users:
        raise ValueError("has no message whose role is `user`.")
    asked, after = messages[: users[-1] + 1], messages[users[-1] + 1 :]
    found: dict[str, Any] = {"text": users_text(asked)}
    found[TURNS.name] = json.dumps(with_users_text(asked, ""))
    if holds_its_gold:
        if not (replies := [message for message in after if message["role"] == "assistant"]):
            raise ValueError("has no final assistant message as its gold. Give `unlabelled: true`.")
        calls = replies[0].get("tool_calls") or [c._asdict() for c in calls_in(replies[0]) or ()]
        found[shape.target.name] = calls if calls and shape.calls_tools else content_of(replies[-1])
    return found
