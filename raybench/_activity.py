"""Showing what a command is busy with: a live line in a terminal, and plain lines in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich import progress as bars

from raybench._console import err, say
from raybench._wording import printable

#: A log names a stage once it has taken this long.
_STAGE_SECONDS = 3
#: It is then never silent for longer than this.
_SILENT_SECONDS = 30


class _Activity:
    def __init__(self) -> None:
        self.bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.BarColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=err,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task("", total=None)
        self._text, self._due = "", float("inf")

    def show(self, text: str, done: float | None, *, is_new_stage: bool) -> None:
        if is_new_stage and self._text != f"{text}.":
            self._due = time.monotonic() + _STAGE_SECONDS
        self._text = f"{text}." if done is None else f"{text} ({done:.0%} of the work is done)."
        total = None if done is None else 1
        self.bar.update(self._task, description=printable(text), completed=done, total=total)

    def log_until(self, stopped: threading.Event) -> None:
        while not stopped.wait(0.5):
            if time.monotonic() > self._due:
                say(self._text)
                self._due = time.monotonic() + _SILENT_SECONDS


_current: ContextVar[_Activity | None] = ContextVar("activity", default=None)


@contextmanager
def showing_activity(first_stage: str) -> Iterator[None]:
    """Outside this, `stage` and `advance` show nothing."""
    activity, stopped = _Activity(), threading.Event()
    token = _current.set(activity)
    stage(first_stage)
    try:
        if err.is_terminal:
            with activity.bar:
                yield
        else:
            threading.Thread(target=activity.log_until, args=[stopped], daemon=True).start()
            yield
    finally:
        stopped.set()
        _current.reset(token)


def stage(text: str) -> None:
    """Say what has just begun, such as `Starting Ray`."""
    if activity := _current.get():
        activity.show(text, None, is_new_stage=True)


def advance(text: str, done: float | None = None) -> None:
    """Say how far the stage has got, and what share of all the work is done."""
    if activity := _current.get():
        activity.show(text, done, is_new_stage=False)
