"""JSON in a reply. Values are equal in any key order and spacing, and numbers by their value."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import regex

from raybench._reading import prose
from raybench._reading.reader import Reader, first_of

_DECODER = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal)
#: The search gives up after this many brackets that start no value.
_MOST_TRIES = 100
_DEEPEST = 100
#: The start of an object or an array that was meant to be JSON.
BROKEN_JSON = regex.compile(r"""[\[{]\s*["'{]""")


def read_json(text: str) -> Any:
    """None if it is not valid, or too deep to work on."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    may_be_deep = text.count("[") + text.count("{") > _DEEPEST
    return None if may_be_deep and _is_too_deep(value) else value


def json_in(reply: str) -> Any:
    """The JSON that a reply is or holds, or None."""
    whole = read_json(reply)
    return read_json(JsonReader().read(reply).answer or "") if whole is None else whole


def json_value(text: str) -> Any:
    """The object or array that a text is, in a form that `==` compares rightly. None for others."""
    try:
        value = _DECODER.decode(text)
        return _comparable(value) if isinstance(value, dict | list) else None
    except (ValueError, ArithmeticError, RecursionError):
        return None


class JsonReader(Reader):
    """Its answers are the text of an object or an array."""

    def whole(self, text: str) -> str | None:
        return None if json_value(text := prose.unwrapped(text)) is None else text

    def opening(self, text: str) -> str | None:
        return next(
            (value for at, value in values_in(text) if not text[:at].strip("`json\n *")), None
        )

    def anywhere(self, text: str) -> str | None:
        """The last in a code block, or else the last of all."""
        return first_of(
            *map(self.whole, reversed(prose.fenced(text))),
            *reversed([value for _, value in values_in(text)]),
        )


def values_in(text: str) -> Iterator[tuple[int, str]]:
    """Each with its place. It stops at an object that is not valid, whose parts are no answer."""
    end = tries = 0
    for start in (found.start() for found in regex.finditer(r"\[(?![A-Z]{2})|\{", text)):
        if start >= end:
            try:
                end = _DECODER.raw_decode(text, start)[1]
            except (ValueError, ArithmeticError, RecursionError):
                tries += 1
                if tries == _MOST_TRIES or regex.match(r"[\[{]\s*[\[{\"]", text[start:]):
                    return
                continue
            yield start, text[start:end]


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        holders = (item for item in level if isinstance(item, dict | list))
        contents = (holder.values() if isinstance(holder, dict) else holder for holder in holders)
        level = [item for content in contents for item in content]
    return bool(level)


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    # In Python, True equals 1.
    return (value,) if isinstance(value, bool) else value
