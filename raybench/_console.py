"""Where words go: results to standard output, and everything else to standard error."""

import re

from rich.console import Console

from raybench._secrets import redact

# Users' names pass through these, and must not be read as markup or emoji codes.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str, style: str | None = None) -> None:
    err.print(printable(redact(text)), style=style, soft_wrap=True)


def warn(text: str) -> None:
    say(f"Warning: {text}", "yellow")
