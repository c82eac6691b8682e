"""The exceptions that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

from raybench._secrets import redact


class _Redacted(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class InputError(_Redacted, ValueError):
    """Bad input. The message names the file, row or field at fault, and the fix."""


class LabelMismatch(InputError):
    """A model's labels are not the data's. The message offers a `labels` key for the job."""


class MissingColumn(InputError):
    """A file lacks a column that was looked for."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


class AnswerError(_Redacted, RuntimeError):
    """The system under test failed. The message shows the input that it failed on."""


def is_the_users(error: BaseException) -> bool:
    """Whether its message is written for the user. Such a message may quote any text."""
    return isinstance(error, InputError | AnswerError | FloatingPointError)


def describe(error: BaseException) -> str:
    """The cause of a failure, as it is shown and stored."""
    if is_the_users(error):
        return str(error)
    return redact(f"{type(error).__name__}: {' '.join(str(error).split())}")[:600]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The name that was probably meant, if any is near."""
    return next(iter(get_close_matches(word, list(choices), n=1)), None)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them if none is near."""
    names = list(choices)
    if near := nearest(word, names):
        return f"Did you mean {near!r}?"
    return f"Choose from: {', '.join(names)}."
