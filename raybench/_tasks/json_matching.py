"""Whether a JSON value is the gold one. A gold may list several accepted values, as BFCL's do."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from raybench._reading.calls import Untyped
from raybench._reading.json_values import read_json

#: The only key of an object that lists accepted values. "" among them allows the key to be absent.
ANY_OF = "$any of"


def accepts(gold: Any, given: Any, copies: Mapping[str, str], *, loosely: bool = False) -> bool:
    """`copies` has what the user typed for some of the gold's texts. That is accepted too."""
    if (options := _options(gold)) is not None:
        return any(accepts(option, given, copies, loosely=True) for option in options)
    if isinstance(given, Untyped) and not isinstance(gold, str):
        typed = read_json(given.lower() if isinstance(gold, bool) else given)
        given = given if typed is None and given != "null" else typed
    if isinstance(gold, dict):
        return isinstance(given, dict) and all(fields(gold, given, copies).values())
    if isinstance(gold, list):
        is_as_long = isinstance(given, list) and len(given) == len(gold)
        return is_as_long and all(
            accepts(a, b, copies, loosely=loosely) for a, b in zip(gold, given, strict=True)
        )
    if isinstance(gold, str) and isinstance(given, str):
        if loosely:
            return _standard(given) in map(_standard, (gold, copies.get(gold, gold)))
        return given == gold or (gold in copies and given.casefold() == copies[gold].casefold())
    # In Python, True equals 1.
    return bool(gold == given and isinstance(gold, bool) == isinstance(given, bool))


def fields(
    gold: dict[str, Any], given: dict[str, Any], copies: Mapping[str, str]
) -> dict[str, bool]:
    """Whether each field is right: those that are given, and those that are needed."""
    needed = [key for key, value in gold.items() if "" not in (_options(value) or ())]
    return {
        key: key in gold and key in given and accepts(gold[key], given[key], copies)
        for key in (*needed, *given)
    }


def plain(gold: Any) -> Any:
    """One value that the gold accepts."""
    if (options := _options(gold)) is not None:
        return plain(next((option for option in options if option != ""), ""))
    if isinstance(gold, dict):
        return {
            key: plain(value) for key, value in gold.items() if _options(value) not in ([""], [])
        }
    return list(map(plain, gold)) if isinstance(gold, list) else gold


def texts_in(gold: Any) -> Iterator[str]:
    if isinstance(gold, dict | list):
        for item in gold.values() if isinstance(gold, dict) else gold:
            yield from texts_in(item)
    elif isinstance(gold, str) and gold:
        yield gold


def _options(gold: Any) -> list[Any] | None:
    return gold[ANY_OF] if isinstance(gold, dict) and ANY_OF in gold else None


def _standard(text: str) -> str:
    """BFCL compares texts without their case, spaces and some signs."""
    return re.sub(r"[ ,./_*^-]", "", text.lower()).replace("'", '"')
