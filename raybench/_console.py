"""Where words go: results to standard output, and everything else to standard error."""

from rich.console import Console

from raybench._secrets import redact
from raybench._wording import printable

# Users' names pass through these, and must not be read as markup or emoji codes.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str, style: str | None = None) -> None:
    err.print(printable(redact(text)), style=style, soft_wrap=True)


def warn(text: str) -> None:
    say(f"Warning: {text}", "yellow")
