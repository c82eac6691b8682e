"""Asking a system itself, past its log. Every request that raybench makes goes through here."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from raybench._reading.reader import CUT_SHORT
from raybench._store import Reply
from raybench._systems.abilities import HAS_THOUGHT, MayThink
from raybench._systems.base import Arrivals, Loaded


def ask_all(loaded: Loaded, requests: Sequence[Any]) -> list[Reply]:
    """A reply for each request, in order."""
    replies = {at: reply for arrived in arrivals(loaded, requests) for at, reply in arrived.items()}
    return [replies[at] for at in range(len(requests))]


def arrivals(loaded: Loaded, requests: Sequence[Any]) -> Arrivals:
    """Replies by the index of their request, as they arrive."""
    if isinstance(loaded, MayThink):
        yield from _with_room_to_think(loaded, dict(enumerate(requests)))
    elif requests:
        yield from loaded.ask(requests)


def _with_room_to_think(model: MayThink, waiting: dict[int, Any]) -> Arrivals:
    """Once a model has met the limit on tokens after thinking, it is asked with a higher limit."""
    while waiting:
        had_room, indexes = bool(model.thinks), list(waiting)
        sent = [(had_room and model.with_room(query)) or query for query in waiting.values()]
        with closing(model.ask(sent)) as stream:
            for arrived in stream:
                final = {}
                for at, reply in ((indexes[place], reply) for place, reply in arrived.items()):
                    has_thought = reply.pop(HAS_THOUGHT, False)
                    if had_room or not _needs_room(model, waiting[at], reply, has_thought):
                        final[at] = reply
                        del waiting[at]
                yield final
                if model.thinks and not had_room:
                    break


def _needs_room(model: MayThink, query: Any, reply: Reply, has_thought: bool) -> bool:
    """It may change `reply` for a longer one."""
    if reply["fault"] != CUT_SHORT or not (longer_query := model.with_room(query)):
        return False
    if has_thought:
        model.thinks = True
    elif model.thinks is None:
        # Thinking that a server's template opened shows only at its end, so one reply is let run.
        [longer] = (longer for arrived in model.ask([longer_query]) for longer in arrived.values())
        model.thinks = longer.pop(HAS_THOUGHT, False)
        if model.thinks:
            reply.update(longer)
        return False
    return bool(model.thinks)
