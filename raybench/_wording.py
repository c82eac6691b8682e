"""Lists and counts in words, and users' text made safe to print."""

import re
from collections.abc import Iterable
from reprlib import Repr

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_BRIEF = Repr()
_BRIEF.maxstring, _BRIEF.maxlist = 60, 12
#: A user's value as a message shows it: quoted, and cut short.
brief = _BRIEF.repr


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """With every control character spelt out, line breaks included."""
    return printable(text).replace("\n", "\\n")


def listing(items: Iterable[str], most: int = 4) -> str:
    """Distinct items as prose, such as `a, b and 3 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def device_time(device: str, *hours: float) -> str:
    """Such as `1.5 GPU-hours`, or for two amounts `20 to 45 core-minutes`."""
    units = ("hours", 1), ("minutes", 60), ("seconds", 3600)
    unit, per_hour = next((unit for unit in units if max(hours) * unit[1] >= 1), units[-1])
    amounts = (round(amount * per_hour, 1) for amount in hours)
    figures = (f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}" for amount in amounts)
    return f"{' to '.join(figures)} {device}-{unit}"
