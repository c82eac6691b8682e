"""JSON in a reply. Values are equal in any key order and spacing, and numbers by their value."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import regex

from raybench._reading import prose
from raybench._reading.reader import Reader, first_of

_DECODER = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal)
#: The brackets that are tried as the start of a value, at most.
_MOST_TRIES = 100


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
        return next((one for at, one in _values(text) if not text[:at].strip("`json\n *")), None)

    def anywhere(self, text: str) -> str | None:
        """The last in a code block, or else the last of all."""
        return first_of(
            *map(self.whole, reversed(prose.fenced(text))),
            *reversed([one for _, one in _values(text)]),
        )


def _values(text: str) -> Iterator[tuple[int, str]]:
    """Each with its place. It stops at an object that is not valid, whose parts are no answer."""
    end = 0
    for start in [found.start() for found in regex.finditer(r"[\[{]", text)][:_MOST_TRIES]:
        if start >= end:
            try:
                end = _DECODER.raw_decode(text, start)[1]
            except (ValueError, ArithmeticError, RecursionError):
                if regex.match(r"[\[{]\s*[\[{\"]", text[start:]):
                    return
                continue
            yield start, text[start:end]


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    # In Python, True equals 1.
    return (value,) if isinstance(value, bool) else value
