"""Short forms of an input or a reply, for messages."""

from reprlib import Repr
from typing import Any

from raybench._tasks import Example

_SHORT = Repr()
_SHORT.maxstring, _SHORT.maxlist = 200, 12


def shown_input(example: Example) -> str:
    return ", ".join(f"{role} {shown(value)}" for role, value in example.items())


def shown(value: Any) -> str:
    """A function's process sends the description of an unknown object as bytes."""
    return value.decode() if isinstance(value, bytes) else _SHORT.repr(value)
